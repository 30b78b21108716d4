import { git, gitSettings, tryGit } from '../git/git.ts';
import { UsageError } from '../support/errors.ts';
import type { ProcessResult } from '../support/process.ts';
import { makeSerial } from '../support/serial.ts';
import { oneLine } from '../support/text.ts';
import { ForgeOutage, ForgeRefusal } from './error.ts';
import type { Forge } from './forge.ts';

export type PushResult = { kind: 'done' } | { kind: 'moved' } | { kind: 'refused'; reason: string };

const TRANSFER_TIMEOUT_MS = 10 * 60_000;
const NO_ACCESS = /Authentication failed|could not read Username|Permission denied|error: 40[13]|Host key verification/;

/** The forge's repository as git sees it. Its branches are copied to refs of our own, and the user's stay as they are. */
export class ForgeRemote {
  readonly #root: string;
  readonly #name: string;
  readonly #base: string;
  readonly #env: Record<string, string>;
  readonly #inOrder = makeSerial();

  /** `base` is the branch that pull requests go to. */
  constructor(forge: Forge, { root, name, base }: { root: string; name: string; base: string }) {
    this.#root = root;
    this.#name = name;
    this.#base = base;
    const scope = `http.${forge.address.site}/`;
    // The empty value drops a header that a CI checkout has left, as two would be refused.
    this.#env = gitSettings({
      [`${scope}.extraheader`]: '',
      [`${scope}.extraHeader`]: `Authorization: Basic ${forge.secrets().BASIC_AUTH}`,
    });
  }

  refOf(branch: string): string {
    return `refs/atari/remote/${branch}`;
  }

  /** Where a branch was at the last fetch or push. */
  async headOf(branch: string): Promise<string | undefined> {
    return (await tryGit(this.#root, ['rev-parse', '-q', '--verify', this.refOf(branch)])).stdout.trim() || undefined;
  }

  /** Brings the base and atari's own branches up to date. */
  fetch(): Promise<void> {
    const specs = [this.#base, 'atari/*'].map((branch) => `+refs/heads/${branch}:${this.refOf(branch)}`);
    const flags = ['-q', '--prune', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--refmap='];
    return this.#inOrder(async () => {
      const result = await this.#run(['-c', 'fetch.pruneTags=false', 'fetch', ...flags, '--', this.#name, ...specs]);
      if (result.stderr.includes("couldn't find remote ref"))
        throw new UsageError(
          `The remote ${this.#name} has no branch ${this.#base} for pull requests to go to. Push it, or set workspace.branch.`,
        );
      if (result.code !== 0) throw this.#failure(result);
    });
  }

  /** Moves a branch of ours, if it is still at `from`. Without that, it must not exist. */
  push(branch: string, to: string, from: string | undefined): Promise<PushResult> {
    return this.#inOrder(async () => {
      await this.#pushLargeFiles(to);
      const result = await this.#push(branch, to, [`--force-with-lease=refs/heads/${branch}:${from ?? ''}`]);
      if (result.code === 0) {
        await git(this.#root, ['update-ref', this.refOf(branch), to]);
        return { kind: 'done' };
      }
      if (result.stdout.includes('[rejected]')) return { kind: 'moved' };
      const [refusal] = /\[remote rejected\].*/.exec(result.stdout) ?? [];
      if (refusal === undefined) throw this.#failure(result);
      const said = result.stderr.match(/(?<=^remote:).*/gm) ?? [];
      return {
        kind: 'refused',
        reason: oneLine(`the push of ${branch} was refused: ${said.join(' ')} ${refusal}`, 600),
      };
    });
  }

  /** Shows, without changing anything, that git may push. */
  async requirePushAccess(): Promise<void> {
    const result = await this.#push('atari/access-check', this.refOf(this.#base), ['--dry-run', '--force']);
    if (result.code !== 0) throw this.#failure(result);
  }

  #push(branch: string, commit: string, flags: string[]): Promise<ProcessResult> {
    const plain = ['--porcelain', '--no-follow-tags', '--recurse-submodules=no'];
    return this.#run(['push', ...plain, ...flags, '--', this.#name, `${commit}:refs/heads/${branch}`]);
  }

  /** A hook would do this for the user, and none runs here. */
  async #pushLargeFiles(commit: string): Promise<void> {
    if ((await tryGit(this.#root, ['grep', '-q', 'filter=lfs', commit, '--', '*.gitattributes'])).code !== 0) return;
    const result = await this.#run(['lfs', 'push', this.#name, commit]);
    if (result.code !== 0) throw this.#failure(result);
  }

  #run(args: string[]): Promise<ProcessResult> {
    return tryGit(this.#root, args, { env: this.#env, timeoutMs: TRANSFER_TIMEOUT_MS });
  }

  #failure({ stderr, timedOut }: ProcessResult): Error {
    const said = timedOut ? 'it timed out' : oneLine(stderr.replace(/(?<=:\/\/)[^\s/]*@/g, ''), 400);
    const message = `git cannot use the remote ${this.#name}: ${said}`;
    return NO_ACCESS.test(stderr) ? new ForgeRefusal(message, 401) : new ForgeOutage(message);
  }
}
