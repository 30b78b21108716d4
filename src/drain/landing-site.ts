import { relative } from 'node:path';
import type { LoadedConfig } from '../config/load.ts';
import type { EventBody } from '../events/event.ts';
import { git } from '../git/git.ts';
import { openRepository, type Repository } from '../git/repository.ts';
import type { Executor, WorkspacePlace } from '../jobs/job.ts';
import { ApprovalLander } from '../landing/approval-lander.ts';
import type { Lander } from '../landing/lander.ts';
import { MergeLander } from '../landing/merge-lander.ts';
import { openLocalExecutor } from '../remote/open-executor.ts';
import { UsageError } from '../support/errors.ts';
import { type ProjectCommands, requireCommands } from './requirements.ts';

/** Where a project's work is done and lands. */
export interface ProjectSite {
  repo: Repository;
  commands: ProjectCommands;
  /** Paths whose changes never land. */
  frozen: string[];
  /** A workspace at `commit`, whose landing branch is at `base`. */
  placeAt(this: void, commit: string, base?: string): WorkspacePlace;
}

export function describeSite(project: LoadedConfig, repo: Repository, trackerFolder?: string): ProjectSite {
  const { config } = project;
  const commands = requireCommands(project);
  return {
    repo,
    commands,
    frozen: ['.beads', '.atari', (trackerFolder && relative(repo.root, trackerFolder)) || '.beads'],
    placeAt: (commit, base = commit) => ({
      kind: 'workspace',
      repo: repo.root,
      commit,
      base: { branch: repo.branch, commit: base },
      identity: repo.identity,
      setup: { commands: commands.setup, timeoutMs: config.verify.timeout },
      copy: config.workspace.copy,
      sandbox: config.sandbox,
    }),
  };
}

export async function openLander(
  { config }: LoadedConfig,
  { repo, commands, frozen, placeAt }: ProjectSite,
  executor: Executor,
  emit: (event: EventBody) => void,
): Promise<Lander> {
  const folder = await git(repo.root, ['rev-parse', '--path-format=absolute', '--git-path', 'atari']);
  const merge = new MergeLander({ repo, config, gates: commands.verify, placeAt, executor, frozen, emit, folder });
  return new ApprovalLander(merge, config.landing.mode === 'approve');
}

/** Runs set-up and gates on the landing branch, on this machine, and gives the time that they took. */
export async function tryGates(project: LoadedConfig): Promise<number> {
  const { root, config } = project;
  const site = describeSite(project, await openRepository(root, config.workspace.branch));
  const executor = await openLocalExecutor(config);
  const startedAt = Date.now();
  try {
    const lander = await openLander(project, site, executor, () => {});
    const outage = await lander.checkTip(new AbortController().signal, { force: true });
    if (outage !== undefined) throw new UsageError(outage.message);
    return Date.now() - startedAt;
  } finally {
    await executor.close();
  }
}
