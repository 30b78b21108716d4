import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { AGENT_INSTRUCTION_PATHS, SANDBOX_PLACEHOLDERS } from '../runners/agent-files.ts';
import type { Site } from '../runners/site.ts';
import { MANIFEST_PATTERNS } from '../config/detect.ts';
import { splitNul, tryGit, withoutGitLocation } from '../git/git.ts';
import { type Checkout, Workspace } from '../git/workspace.ts';
import { type Access, projectAccess } from '../sandbox/access.ts';
import { runProjectCommand } from '../sandbox/command.ts';
import { runConfined } from '../sandbox/confine.ts';
import { CREDENTIAL_NAMES, withoutCredentials } from '../sandbox/credentials.ts';
import { gitConfinement } from '../sandbox/policy.ts';
import { ownerMark } from '../sandbox/scope.ts';
import { messageOf } from '../support/errors.ts';
import type { FileLock } from '../support/file-lock.ts';
import { writeDurably } from '../support/write-durably.ts';
import type { CommandOutcome, WorkspacePlace } from './job.ts';

export type Role = 'session' | 'gate';

/** Present from the moment an agent may change the workspace until its work is on its branch. */
export const UNSAVED = 'unsaved.json';
const Unsaved = z.object({ version: z.literal(1), branch: z.string(), commit: z.string() });

const GIT_TIMEOUT_MS = 30 * 60_000;

/** A workspace of the pool, and how things run in it. */
export class Slot {
  readonly role: Role;
  lastBranch: string | undefined;
  readonly #folder: string;
  readonly #cache: string;
  readonly #lock: FileLock;
  readonly #workspace: Workspace;
  #confined = true;

  constructor({ role, folder, cache, lock }: { role: Role; folder: string; cache: string; lock: FileLock }) {
    // A folder must exist to be made writable in the sandbox.
    mkdirSync(cache, { recursive: true });
    this.role = role;
    this.#folder = realpathSync(folder);
    this.#cache = realpathSync(cache);
    this.#lock = lock;
    this.#workspace = new Workspace(this.#folder, (command, env) => {
      const { tree } = this.#workspace;
      const base = withoutCredentials(withoutGitLocation(process.env));
      const options = { cwd: tree, env: { ...base, ...env, ...ownerMark() }, timeoutMs: GIT_TIMEOUT_MS };
      return runConfined(command, this.#confined ? gitConfinement(tree) : undefined, options);
    });
  }

  get tree(): string {
    return this.#workspace.tree;
  }

  get hasUnsavedWork(): boolean {
    return existsSync(join(this.#folder, UNSAVED));
  }

  /** Checks out the place's commit, and runs set-up unless what it made before is still good. */
  async prepare(place: WorkspacePlace, branch: string, signal: AbortSignal): Promise<CommandOutcome> {
    this.#confined = place.sandbox.enabled;
    const inputs = { commands: place.setup.commands, manifests: MANIFEST_PATTERNS, credentials: CREDENTIAL_NAMES };
    const recordSetup = await this.#workspace.checkout(this.#checkout(place, branch), inputs);
    if (recordSetup === undefined) return { kind: 'passed' };
    const outcome = await this.run(place, place.setup, signal);
    if (outcome.kind === 'passed') await recordSetup();
    return outcome.kind === 'failed' ? { ...outcome, stage: 'setup' } : outcome;
  }

  async run(
    place: WorkspacePlace,
    { commands, timeoutMs }: WorkspacePlace['setup'],
    signal: AbortSignal,
  ): Promise<CommandOutcome> {
    const access = this.#access(place);
    for (const command of commands) {
      if (signal.aborted) break;
      const { passed, ...printed } = await runProjectCommand({
        command,
        cwd: this.#workspace.tree,
        access,
        timeoutMs,
        signal,
      });
      if (!passed && !signal.aborted) return { kind: 'failed', stage: 'command', command, ...printed };
    }
    return { kind: signal.aborted ? 'cancelled' : 'passed' };
  }

  /** Where an agent works. Submodules are read-only, since a change in one could not land. */
  async site(place: WorkspacePlace): Promise<Site> {
    const { tree } = this.#workspace;
    const { confinement, ...access } = this.#access(place);
    const readOnly = (await submodulePaths(place.repo)).map((path) => join(tree, path));
    return {
      cwd: tree,
      project: {
        configRoot: place.repo,
        confinement: confinement && { ...confinement, readOnly },
        ...access,
        commandTimeoutMs: place.setup.timeoutMs,
      },
    };
  }

  async admitAgent(place: WorkspacePlace, branch: string): Promise<void> {
    this.lastBranch = branch;
    this.#workspace.admitAgent(this.#checkout(place, branch));
    await writeDurably(join(this.#folder, UNSAVED), JSON.stringify({ version: 1, branch, commit: place.commit }));
  }

  async save(place: WorkspacePlace, branch: string, cutOff: boolean): Promise<string> {
    const commit = await this.#workspace.save(this.#checkout(place, branch), cutOff).catch((error: unknown) => {
      throw new Error(
        `The work for ${branch} is kept in ${this.#workspace.tree}, and cannot be put on that branch yet: ${messageOf(error)}`,
      );
    });
    rmSync(join(this.#folder, UNSAVED));
    return commit;
  }

  async recover(place: WorkspacePlace, only: string | undefined): Promise<void> {
    const { branch, commit } = Unsaved.parse(JSON.parse(readFileSync(join(this.#folder, UNSAVED), 'utf8')));
    if (only !== undefined && branch !== only) return;
    this.#confined = place.sandbox.enabled;
    this.lastBranch = branch;
    await this.save({ ...place, commit }, branch, true);
  }

  close(): void {
    this.#lock.release();
  }

  #checkout({ repo, commit, base, identity, copy }: WorkspacePlace, branch: string): Checkout {
    const bring = [
      ...copy.map((path) => posix.normalize(path)),
      ...(this.role === 'session' ? AGENT_INSTRUCTION_PATHS : []),
    ];
    return { repo, commit, branch, base, identity, bring, placeholders: SANDBOX_PLACEHOLDERS };
  }

  #access({ sandbox, repo }: WorkspacePlace): Access {
    return projectAccess({ sandbox, repo, tree: this.#workspace.tree, cache: this.#cache });
  }
}

async function submodulePaths(repo: string): Promise<string[]> {
  if (!existsSync(join(repo, '.gitmodules'))) return [];
  const { stdout } = await tryGit(repo, [
    'config',
    '-z',
    '--file',
    '.gitmodules',
    '--get-regexp',
    '^submodule\\..*\\.path$',
  ]);
  return splitNul(stdout).map((entry) => entry.slice(entry.indexOf('\n') + 1));
}
