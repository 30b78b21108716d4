import { readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { isWithin } from '../../../support/paths.ts';

/** The one folder that a reader sees. No sandbox surrounds our own process, so every path is checked here. */
export class ReaderFolder {
  readonly root: string;
  /** Files in it that must not be read, from the root. */
  readonly hidden: string[];

  constructor(root: string, hidden: string[] = []) {
    this.root = realpathSync.native(root);
    this.hidden = hidden.flatMap((path) => this.#realPath(path) ?? []);
  }

  /** The path from the root of a plain file or a folder, with links followed. */
  find(written: string): { path: string; stats: Stats } {
    const path = this.#realPath(written);
    // One message for all, so that it tells nothing about what exists outside.
    if (path === undefined || this.hidden.includes(path)) {
      throw new Error(`${written} is not in the working directory, which is all that you can read.`);
    }
    const stats = statSync(resolve(this.root, path));
    // Reading a pipe or a device might never end.
    if (!stats.isFile() && !stats.isDirectory()) throw new Error(`${written} is neither a file nor a folder.`);
    return { path, stats };
  }

  read(written: string, mostMegabytes: number): { path: string; text: string } {
    const { path, stats } = this.find(written);
    if (stats.isDirectory()) throw new Error(`${written} is a folder. Glob lists its files.`);
    if (stats.size > mostMegabytes * 2 ** 20) throw new Error(`${written} is over ${mostMegabytes} MB. Use Grep.`);
    return { path, text: new TextDecoder().decode(readFileSync(resolve(this.root, path))) };
  }

  #realPath(written: string): string | undefined {
    try {
      const real = realpathSync.native(resolve(this.root, written));
      return isWithin(real, this.root) ? relative(this.root, real) || '.' : undefined;
    } catch {
      // It is missing, a loop of links, or no valid path.
      return undefined;
    }
  }
}

/** What the reading tools of one session are given. */
export interface ToolAccess {
  folder: ReaderFolder;
  /** The most characters in one result. */
  limit: number;
  signal: AbortSignal;
}
