import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { rgPath } from '@vscode/ripgrep';
import PQueue from 'p-queue';
import { oneLine } from '../../../support/text.ts';
import type { ToolAccess } from './folder.ts';

const TIMEOUT_MS = 30_000;
const MOST_BYTES = 2 ** 20;
/** It follows no link, and its patterns run in linear time. `--text` keeps a NUL byte from hiding a source file. */
const ALWAYS = ['--no-config', '--hidden', '--text', '--sort=path', '--no-messages', '--no-ignore-messages'];

/** Hundreds of sessions may search at once. */
const searches = new PQueue({ concurrency: 2 * availableParallelism() });

/** Runs ripgrep on a file or folder. Its lines name paths from the root. `isCut` says that there were more. */
export function ripgrep(
  args: string[],
  where: string | undefined,
  { folder, signal }: ToolAccess,
): Promise<{ lines: string[]; isCut: boolean }> {
  const { path } = folder.find(where || '.');
  // The last matching glob wins.
  const hidden = ['.git', ...folder.hidden.map((name) => `/${name.replace(/[^\w/]/gu, '\\$&')}`)];
  const all = [...ALWAYS, ...args, ...hidden.map((glob) => `--glob=!${glob}`), '--', path === '.' ? '.' : `./${path}`];
  const options = { cwd: folder.root, env: {}, signal, timeout: TIMEOUT_MS, maxBuffer: MOST_BYTES };
  return searches.add(
    () =>
      new Promise((resolve, reject) => {
        execFile(rgPath, all, options, (error, stdout, stderr) => {
          const isCut = error?.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER';
          // 1 is no match. 2 without a message is a file that cannot be opened.
          if (error === null || isCut || error.code === 1 || (error.code === 2 && stderr === '')) {
            return resolve({ lines: stdout.replace(/^\.\//gm, '').split('\n').slice(0, -1), isCut });
          }
          const problem = error.killed ? 'The search took too long. Narrow it.' : stderr || error.message;
          reject(new Error(oneLine(problem, 600)));
        });
      }),
    { signal },
  );
}
