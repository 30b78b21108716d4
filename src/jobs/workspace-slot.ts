import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { AGENT_INSTRUCTION_PATHS, SANDBOX_PLACEHOLDERS } from '../runners/agent-files.ts';
import type { Site } from '../runners/site.ts';
import { FILTERS_ALLOWED } from '../git/filters.ts';
import { splitNul, tryGit, withoutGitLocation } from '../git/git.ts';
import { type Checkout, Workspace } from '../git/workspace.ts';
import { type Access, gateAccess, projectAccess } from '../sandbox/access.ts';
import { type ProjectCommand, runProjectCommand } from '../sandbox/command.ts';
import { runConfined } from '../sandbox/confine.ts';
import { CREDENTIAL_NAMES, withoutCredentials } from '../sandbox/credentials.ts';
import { gitConfinement } from '../sandbox/policy.ts';
import { ownerMark } from '../sandbox/scope.ts';
import { messageOf } from '../support/errors.ts';
import type { FileLock } from '../support/file-lock.ts';
import { writeDurably } from '../support/write-durably.ts';
import type { CommandJob, CommandOutcome, SessionJobOutcome, WorkspacePlace } from './job.ts';
import type { WorkspaceView } from './session-ending.ts';
import { UNSAVED, Unsaved } from './workspace-folders.ts';
import { describeSurvey, LeftOutStore } from './workspace-left-out.ts';
import { runSetup } from './workspace-setup.ts';

export type Role = 'session' | 'gate';

const GIT_TIMEOUT_MS = 30 * 60_000;
const GATE_BRANCH = 'atari-gate';
/** After this long, the refs and copied files of a workspace that was made ready ahead may be out of date. */
const READY_MS = 60_000;

/** A workspace of the pool, and how things run in it. */
export class Slot {
  readonly role: Role;
  lastBranch: string | undefined;
  readonly #folder: string;
  readonly #cache: string;
  readonly #lock: FileLock;
  readonly #workspace: Workspace;
  #confined = true;
  /** The place that it was prepared for, while nothing has used it since. */
  #ready: { place: string; until: number } | undefined;

  constructor({ role, folder, cache, lock }: { role: Role; folder: string; cache: string; lock: FileLock }) {
    // A folder must exist to be made writable in the sandbox.
    mkdirSync(cache, { recursive: true });
    this.role = role;
    this.#folder = realpathSync(folder);
    this.#cache = realpathSync(cache);
    this.#lock = lock;
    this.#workspace = new Workspace(this.#folder, (command, { env, input }) => {
      const { tree } = this.#workspace;
      const base = withoutCredentials(withoutGitLocation(process.env));
      const options = { cwd: tree, input, env: { ...base, ...env, ...ownerMark() }, timeoutMs: GIT_TIMEOUT_MS };
      return runConfined(command, this.#confined ? gitConfinement(tree) : undefined, options);
    });
  }

  get tree(): string {
    return this.#workspace.tree;
  }

  get hasUnsavedWork(): boolean {
    return existsSync(join(this.#folder, UNSAVED));
  }

  /** Checks out the place's commit, and sets it up. */
  async prepare(place: WorkspacePlace, branch: string, signal: AbortSignal): Promise<CommandOutcome> {
    this.#confined = place.sandbox.enabled;
    const checkout = this.#checkout(place, branch);
    const wanted = JSON.stringify({ ...place, branch: undefined });
    const ready = this.#ready;
    this.#ready = undefined;
    if (ready?.place === wanted && Date.now() < ready.until) await this.#workspace.renameBranch(branch);
    else {
      await this.#workspace.checkout(checkout, CREDENTIAL_NAMES);
      const run = (command: string): Promise<CommandOutcome> =>
        this.#run({ command, access: this.#access(place), timeoutMs: place.setup.timeoutMs, signal });
      const outcome = await runSetup(this.#workspace, place, run);
      // Also after a failure, since an agent may be asked to mend it.
      if (place.setup.commands.length > 0) await this.#workspace.finishSetup(checkout, this.role === 'session');
      if (outcome.kind !== 'passed') return outcome;
    }
    if (this.role === 'session') this.#ready = { place: wanted, until: Date.now() + READY_MS };
    return { kind: 'passed' };
  }

  async runCommands({ place, commands, timeoutMs }: CommandJob, signal: AbortSignal): Promise<CommandOutcome> {
    let outcome = await this.prepare(place, GATE_BRANCH, signal);
    let lastBegan = 0;
    for (const [index, command] of commands.entries()) {
      if (outcome.kind !== 'passed') break;
      if (index > 0) lastBegan = Date.now();
      const access = gateAccess(this.#access(place));
      outcome = await this.#run({ command, access, timeoutMs, signal, isFirstGate: index === 0 });
    }
    if (outcome.kind !== 'passed') return outcome;
    const edited = await this.#workspace.saveGateEdits(this.#checkout(place, GATE_BRANCH), lastBegan);
    return edited === undefined ? outcome : { kind: 'passed', edited };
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
    this.#ready = undefined;
    await this.#workspace.admitAgent(this.#checkout(place, branch), this.#leftOut(branch));
    await writeDurably(join(this.#folder, UNSAVED), JSON.stringify({ version: 1, branch, commit: place.commit }));
  }

  view(place: WorkspacePlace, branch: string): WorkspaceView {
    return {
      describeUnlanded: async () => describeSurvey(await this.#workspace.survey(this.#checkout(place, branch))),
      hashFiles: () => this.#workspace.hashFiles(),
    };
  }

  async save(
    place: WorkspacePlace,
    branch: string,
    unfinished: boolean,
  ): Promise<Pick<SessionJobOutcome, 'commit' | 'leftOut'>> {
    const checkout = this.#checkout(place, branch);
    try {
      const saved = await this.#workspace.save(checkout, unfinished);
      const leftOut = await this.#leftOut(branch).keep(this.#workspace, checkout, saved);
      rmSync(join(this.#folder, UNSAVED));
      return { commit: saved.commit, ...(leftOut.length > 0 && { leftOut }) };
    } catch (error) {
      throw new Error(
        `The work for ${branch} is kept in ${this.tree}, and cannot be put on that branch yet: ${messageOf(error)}`,
      );
    }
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

  async #run(run: Omit<ProjectCommand, 'cwd'>): Promise<CommandOutcome> {
    const { command, signal } = run;
    if (signal.aborted) return { kind: 'cancelled' };
    const { passed, ...printed } = await runProjectCommand({ ...run, cwd: this.tree });
    if (signal.aborted) return { kind: 'cancelled' };
    return passed ? { kind: 'passed' } : { kind: 'failed', stage: 'command', command, ...printed };
  }

  #leftOut(branch: string): LeftOutStore {
    return new LeftOutStore(dirname(this.#folder), branch);
  }

  #checkout({ repo, commit, base, identity, copy }: WorkspacePlace, branch: string): Checkout {
    const bring = [
      ...copy.map((path) => posix.normalize(path)),
      ...(this.role === 'session' ? AGENT_INSTRUCTION_PATHS : []),
    ];
    return { repo, commit, branch, base, identity, bring, placeholders: SANDBOX_PLACEHOLDERS };
  }

  #access({ sandbox, repo }: WorkspacePlace): Access {
    const access = projectAccess({ sandbox, repo, tree: this.tree, cache: this.#cache });
    return { ...access, shellEnv: { ...access.shellEnv, ...FILTERS_ALLOWED } };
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
