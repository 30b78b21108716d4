import { relative } from 'node:path';
import type { LoadedConfig } from '../config/load.ts';
import type { EventBody } from '../events/event.ts';
import type { Forge } from '../forge/forge.ts';
import { git, tryGit } from '../git/git.ts';
import { openRepository, type Repository } from '../git/repository.ts';
import type { Executor, WorkspacePlace } from '../jobs/job.ts';
import { ApprovalLander } from '../landing/approval-lander.ts';
import type { Lander } from '../landing/lander.ts';
import { MergeLander } from '../landing/merge-lander.ts';
import { openLocalExecutor } from '../remote/open-executor.ts';
import { UsageError } from '../support/errors.ts';
import { countOf } from '../support/text.ts';
import { requireForge } from './forge-site.ts';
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
  forge?: Forge,
): Promise<Lander> {
  const folder = await git(repo.root, ['rev-parse', '--path-format=absolute', '--git-path', 'atari']);
  const options = { repo, config, gates: commands.verify, placeAt, executor, frozen, emit, folder };
  if (forge !== undefined && config.landing.mode === 'pr')
    return (await import('../landing/pull-requests/open.ts')).openPullRequestLander(options, forge);
  return new ApprovalLander(new MergeLander(options), config.landing.mode === 'approve');
}

/** Says so if the landing branch lacks commits of its upstream, as far as the last fetch shows. */
export async function describeLag({ root, branch }: Repository): Promise<string | undefined> {
  const behind = Number(
    (await tryGit(root, ['rev-list', '--count', `refs/heads/${branch}..${branch}@{upstream}`, '--'])).stdout,
  );
  if (behind === 0) return undefined;
  return `${branch} is ${countOf(behind, 'commit')} behind its upstream, and work starts from ${branch} as it is here. Pull first, or use --land pr.`;
}

/** Runs set-up and gates on the landing branch, on this machine, and gives the time that they took. */
export async function tryGates(project: LoadedConfig): Promise<number> {
  const { root, config } = project;
  const site = describeSite(project, await openRepository(root, config.workspace.branch));
  const executor = await openLocalExecutor(config);
  const startedAt = Date.now();
  try {
    const lander = await openLander(project, site, executor, () => {}, await requireForge(project));
    const outage = await lander.checkTip(new AbortController().signal, { force: true });
    if (outage !== undefined) throw new UsageError(outage.message);
    return Date.now() - startedAt;
  } finally {
    await executor.close();
  }
}
