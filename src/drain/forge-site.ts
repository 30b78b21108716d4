// The drain's way to a forge. Nothing of a forge's client is loaded unless the settings ask for one.
import type { LoadedConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import type { Forge } from '../forge/forge.ts';
import { openRepository } from '../git/repository.ts';
import { FOR_PULL_REQUEST } from '../landing/approval-lander.ts';
import type { StateStore } from './state/store.ts';

export function usesForge({ tracker, landing }: Config): boolean {
  return tracker.backend === 'forge' || landing.mode === 'pr';
}

/** `approve` has no `--land`, so work that waits to become a pull request sets the mode. */
export function withWaitingMode(project: LoadedConfig, { claimed }: StateStore): LoadedConfig {
  const { config } = project;
  if (!claimed.some(({ stage }) => stage.kind === 'waiting' && stage.ticket.data === FOR_PULL_REQUEST)) return project;
  return { ...project, config: { ...config, landing: { ...config.landing, mode: 'pr' } } };
}

/** The project's forge, if it uses one, with a token that may do the work. */
export async function requireForge({ root, config }: LoadedConfig): Promise<Forge | undefined> {
  if (!usesForge(config)) return undefined;
  const { openForge, requireRights } = await import('../forge/open.ts');
  const forge = await openForge(root, config, process.env);
  await requireRights(forge, config);
  return forge;
}

/** For `doctor`. */
export async function describeForge(project: LoadedConfig): Promise<string | undefined> {
  const { root, config } = project;
  const forge = await requireForge(project);
  if (forge === undefined) return undefined;
  const access = `${await forge.self()} may write to ${forge.url}`;
  if (config.landing.mode !== 'pr') return access;
  const repo = await openRepository(root, config.workspace.branch);
  await (await import('../landing/pull-requests/open.ts')).openRemote(forge, repo, config);
  return `${access}; git may push, and pull requests go to ${repo.branch}`;
}
