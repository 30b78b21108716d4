import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { SnapshotFile } from '../git/snapshot.ts';
import { clip } from '../support/text.ts';
import type { ListedFinding, Location } from './report/report.ts';

const CONTEXT_LINES = 3;
const EXCERPT_LINES = 60;

/** The files of a snapshot. Only a path in its manifest is ever opened, whatever a model names. */
export class Source {
  readonly folder: string;
  readonly #files: Map<string, SnapshotFile>;
  #folders: Set<string> | undefined;
  #byName: Map<string, string[]> | undefined;
  #lastRead: { path: string; lines: string[] } | undefined;

  constructor(folder: string, files: SnapshotFile[]) {
    this.folder = folder;
    this.#files = new Map(files.map((file) => [file.path, file]));
  }

  /** A path as the manifest would spell it. */
  tidy(path: string): string {
    const relative = `${path}/`.startsWith(`${this.folder}/`) ? `.${path.slice(this.folder.length)}` : path;
    return posix.normalize(relative).replace(/(.)\/$/, '$1');
  }

  file(path: string): SnapshotFile | undefined {
    return this.#files.get(path);
  }

  /** Whether there is such a file or folder. */
  has(path: string): boolean {
    if (this.#files.has(path)) return true;
    this.#folders ??= withFolders(this.#files.keys());
    return this.#folders.has(path);
  }

  /** The files that have this name, in any folder and any letter case. */
  named(name: string): string[] {
    this.#byName ??= Map.groupBy(this.#files.keys(), (path) => posix.basename(path).toLowerCase());
    return this.#byName.get(name.toLowerCase()) ?? [];
  }

  /** None for a file that is not there. */
  lines(path: string): string[] {
    const file = this.#files.get(path);
    if (file === undefined) return [];
    if (this.#lastRead?.path !== path) {
      const text = new TextDecoder().decode(readFileSync(join(this.folder, path)));
      this.#lastRead = { path, lines: text.split(/\r?\n/, file.lines) };
    }
    return this.#lastRead.lines;
  }

  excerpt({ file, line_start: start, line_end: end }: Location): NonNullable<ListedFinding['excerpt']> {
    const first = Math.max(1, start - CONTEXT_LINES);
    const lines = this.lines(file).slice(first - 1, Math.min(end + CONTEXT_LINES, first - 1 + EXCERPT_LINES));
    return { first_line: first, lines: lines.map((line) => clip(line, 500)) };
  }
}

/** These paths and every folder above them, up to `.`. */
export function withFolders(paths: Iterable<string>): Set<string> {
  const all = new Set<string>();
  for (let path of paths) {
    for (; !all.has(path); path = posix.dirname(path)) all.add(path);
  }
  return all;
}

/** Whether a task's target is this file, or a folder that holds it. */
export function covers(target: string, path: string): boolean {
  return target === path || target === '.' || path.startsWith(`${target}/`);
}
