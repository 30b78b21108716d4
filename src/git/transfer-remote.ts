import { maskCredentials } from '../config/mask.ts';
import { UsageError } from '../support/errors.ts';
import { oneLine } from '../support/text.ts';
import { GitError, git, tryGit } from './git.ts';

const PROBE_TIMEOUT_MS = 30_000;
const TRANSFER_TIMEOUT_MS = 30 * 60_000;
/** The user's own settings must not add tags, submodules or signatures to a transfer. */
const PUSH = ['push', '-q', '--no-verify', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
const FETCH = ['fetch', '-q', '--no-tags', '--no-prune', '--no-write-fetch-head', '--no-recurse-submodules'];

/** The git remote through which commits travel between machines. Its errors never show the credentials in its URL. */
export class TransferRemote {
  readonly url: string;
  readonly #closing = new AbortController();

  constructor(url: string) {
    this.url = url;
    if (!/^(\/|[^-/][^/]*:)/.test(url)) {
      const found = url === '' ? 'is not set' : `must be a URL or an absolute path, not "${maskCredentials(url)}"`;
      throw new UsageError(
        `executor.git_remote ${found}. With executor.redis, it names a private repository that every machine can push to.`,
      );
    }
  }

  /** Fails with a `UsageError` unless the remote answers. */
  async probe(): Promise<void> {
    await this.#git('/', ['ls-remote', this.url, 'HEAD'], PROBE_TIMEOUT_MS).catch((error: GitError) => {
      throw new UsageError(`${error.message} Check the address, and that git can reach it without a prompt.`);
    });
  }

  async list(prefix: string): Promise<string[]> {
    const lines = await this.#git('/', ['ls-remote', '--refs', this.url, `${prefix}*`], PROBE_TIMEOUT_MS);
    return lines.split('\n').flatMap((line) => line.split('\t').filter((ref) => ref.startsWith(prefix)));
  }

  /** A refspec `:ref` deletes. */
  async push(repo: string, refspecs: string[]): Promise<void> {
    await this.#git(repo, [...PUSH, this.url, ...refspecs]);
  }

  async fetch(repo: string, refspecs: string[]): Promise<void> {
    await this.#git(repo, [...FETCH, '--update-shallow', this.url, ...refspecs]);
  }

  /** Ends the transfers that are under way. */
  close(): void {
    this.#closing.abort();
  }

  async #git(folder: string, args: string[], timeoutMs = TRANSFER_TIMEOUT_MS): Promise<string> {
    // Each call has a signal of its own, as Node warns about many listeners on one.
    const signal = AbortSignal.any([this.#closing.signal]);
    const { code, stdout, stderr, timedOut } = await tryGit(folder, args, { timeoutMs, signal });
    if (code === 0) return stdout;
    const shown = maskCredentials(this.url);
    const cause = timedOut ? 'it timed out' : maskCredentials(oneLine(stderr.replaceAll(this.url, shown)));
    const advice = stderr.includes('shallow update not allowed') ? ' Run `git fetch --unshallow` in the project.' : '';
    throw new GitError(`git ${args[0]} failed on executor.git_remote ${shown} (${oneLine(cause, 400)}).${advice}`);
  }
}

/** Makes an empty repository, unless there is one. `like` is a commit whose kind of hash it is to use. */
export async function initRepository(folder: string, like = ''): Promise<void> {
  const format = like.length === 64 ? 'sha256' : 'sha1';
  await git('/', ['init', '-q', '--template=', `--object-format=${format}`, folder]);
}
