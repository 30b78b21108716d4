// The programs and object files that gates leave and git does not ignore. An agent that runs the tests leaves them too.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { isLitter } from './file-kinds.ts';
import { statInside, textInside } from './workspace-files.ts';

/** From a workspace's tree, to the folder that all workspaces of its repository share. */
const LIST = '../../compiled.json';
const Compiled = z.object({ version: z.literal(1), paths: z.array(z.string()) });

export function readCompiled(tree: string): string[] {
  const file = join(tree, LIST);
  return existsSync(file) ? Compiled.parse(JSON.parse(readFileSync(file, 'utf8'))).paths : [];
}

/** `added` are the untracked files that gates left in `tree`. */
export function noteCompiled(tree: string, added: string[]): void {
  const isProgram = (path: string): boolean => ((statInside(tree, path)?.mode ?? 0) & 0o100) !== 0;
  const compiled = added.filter(
    (path) =>
      statInside(tree, path)?.isFile() && (isLitter(path) || isProgram(path)) && textInside(tree, path) === undefined,
  );
  if (compiled.length === 0) return;
  const draft = join(tree, '../compiled.new');
  writeFileSync(draft, JSON.stringify({ version: 1, paths: [...new Set([...readCompiled(tree), ...compiled])] }), {
    flush: true,
  });
  renameSync(draft, join(tree, LIST));
}
