import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve, sep } from 'node:path';

const MOST_LINKS = 40;

/** Whether `path` is `folder` or lies below it. Both are absolute; links are not looked at. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Where a write to `path` would land: its real path, also when it, or the target of a link, does not exist yet. */
export function landingPath(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (links > MOST_LINKS) throw error;
    const inRealFolder = join(landingPath(dirname(path), links), basename(path));
    if (!lstatSync(inRealFolder, { throwIfNoEntry: false })?.isSymbolicLink()) return inRealFolder;
    return landingPath(resolve(dirname(inRealFolder), readlinkSync(inRealFolder)), links + 1);
  }
}

/** A folder of `PATH` that is not absolute is passed over, as it would depend on the current one. */
export function findOnPath(name: string, { PATH = '' } = process.env): string | undefined {
  const folders = PATH.split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).find(existsSync);
}
