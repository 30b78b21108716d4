import { realpathSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { isWithin } from '../support/paths.ts';
import { tryGit } from './git.ts';
import { checkoutTop, OFFLINE } from './snapshot-listing.ts';

/** A file as a commit has it. `untracked` says that no commit can have brought it: git does not track it, or it lies elsewhere. */
export async function readAtCommit(
  repo: string,
  commit: string,
  written: string,
): Promise<{ content: string } | 'absent' | 'untracked'> {
  const path = realpathSync.native(written);
  const top = await checkoutTop(repo);
  if (top === undefined || !isWithin(path, top)) return 'untracked';
  // Asked in the file's own folder, which may belong to a submodule.
  const listed = await tryGit(dirname(path), ['ls-files', '-z', '--', `:(literal)${basename(path)}`], OFFLINE);
  if (listed.code === 0 && listed.stdout === '') return 'untracked';
  const { code, stdout } = await tryGit(top, ['cat-file', 'blob', `${commit}:${relative(top, path)}`], OFFLINE);
  return code === 0 ? { content: stdout.replace(/^\ufeff/, '').replaceAll('\r\n', '\n') } : 'absent';
}
