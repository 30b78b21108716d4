import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { maskCredentials } from '../config/mask.ts';
import { UsageError } from '../support/errors.ts';
import { landingPath } from '../support/paths.ts';
import { git, tryGit } from './git.ts';

/** Unlanded work and audit snapshots must not reach a place that the project publishes to. */
export async function refuseOwnRemote(repo: string, url: string): Promise<void> {
  const gitFolder = await tryGit(repo, ['rev-parse', '--path-format=absolute', '--git-common-dir']);
  if (gitFolder.code !== 0) return;
  // Git rewrites an address by the user's `insteadOf` and `pushInsteadOf`, so ours is listed as a remote too.
  const listing = await git(repo, ['-c', `remote.atari/transfer.url=${url}`, 'remote', '-v']);
  const remotes = [...listing.matchAll(/^(\S+)\t(.+) \((?:fetch|push)\)/gm)].map(([, name, address = '']) => ({
    name,
    place: placeOf(address, repo),
  }));
  const ours = remotes.filter(({ name }) => name === 'atari/transfer').map(({ place }) => place);
  const twin = remotes.find(({ name, place }) => name !== 'atari/transfer' && ours.includes(place));
  if (twin === undefined && !ours.includes(placeOf(gitFolder.stdout.trimEnd(), repo))) return;
  throw new UsageError(
    `executor.git_remote ${maskCredentials(url)} is ${twin ? `the project's own remote "${twin.name}"` : 'the project itself'}. ` +
      'It would receive unlanded work and audit snapshots. Make a private repository for it with `git init --bare`.',
  );
}

/** The same for all spellings of one repository's address: any protocol, account, port, letter case and suffix. */
export function placeOf(address: string, repo: string): string {
  const bare = (path: string): string => path.replace(/\/+$/, '').replace(/\/?\.git$/, '');
  if (address.startsWith('file://') && URL.canParse(address)) {
    return placeOf(fileURLToPath(`file://${new URL(address).pathname}`), repo);
  }
  const [, host, path] =
    /^[\w+]+:\/\/(?:[^/]*@)?([^/]+?)(?::\d*)?\/(.*)$/.exec(address) ?? /^(?:[^/]*@)?([^/:]+):(.*)$/.exec(address) ?? [];
  if (path === undefined) return bare(landingPath(resolve(repo, address)));
  return `${host}:${bare(path).replace(/^[~/]+/, '')}`.toLowerCase();
}
