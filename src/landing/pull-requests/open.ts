import type { Config } from '../../config/schema.ts';
import type { Forge } from '../../forge/forge.ts';
import { ForgeRemote } from '../../forge/remote.ts';
import type { Repository } from '../../git/repository.ts';
import { numberOf } from '../../tracker/forge/fields.ts';
import { ApprovalLander } from '../approval-lander.ts';
import type { Lander } from '../lander.ts';
import type { MergeLanderOptions } from '../merge-lander.ts';
import { PullRequestLander } from './pull-request-lander.ts';

/** Fetches the branch that pull requests go to, and shows that git may push. */
export async function openRemote(forge: Forge, { root, branch }: Repository, config: Config): Promise<ForgeRemote> {
  const remote = new ForgeRemote(forge, { root, name: config.forge.remote, base: branch });
  await remote.fetch();
  await remote.requirePushAccess();
  return remote;
}

export async function openPullRequestLander(
  options: MergeLanderOptions & { config: Config },
  forge: Forge,
): Promise<Lander> {
  const { config } = options;
  const [remote, facts] = await Promise.all([openRemote(forge, options.repo, config), forge.facts()]);
  const repo = { ...options.repo, ref: remote.refOf(options.repo.branch) };
  const issueOf = config.tracker.backend === 'forge' ? numberOf : () => undefined;
  const lander = new PullRequestLander({ ...options, repo, forge, remote, issueOf });
  // The fix for a finding gives the finding away.
  return new ApprovalLander(lander, ({ confidential }) => confidential && !facts.private);
}
