import type { Config } from '../config/schema.ts';
import { UsageError } from '../support/errors.ts';
import type { Environment } from '../support/process.ts';
import { findAddress, findToken } from './address.ts';
import { allowing } from './error.ts';
import type { Forge } from './forge.ts';
import { Gitea } from './gitea.ts';
import { GitHub } from './github.ts';

type Settings = Pick<Config, 'forge' | 'tracker'>;

/** The tracker and the lander share a client, and with it what is known of rate limits. */
const opened = new WeakMap<Config['forge'], Promise<Forge>>();

export function openForge(root: string, config: Settings, env: Environment): Promise<Forge> {
  return opened.getOrInsertComputed(config.forge, async () => {
    const address = await findAddress(root, config.forge, env);
    const token = await findToken(address, env);
    return new (address.kind === 'github' ? GitHub : Gitea)(address, token, config.tracker.timeout);
  });
}

/** Refuses a token with which the drain could not do its work, and says who it belongs to. */
export async function requireRights(forge: Forge, { tracker }: Settings): Promise<string> {
  const facts = await forge.facts().catch(allowing(404));
  if (facts === undefined) throw new UsageError(`${forge.url} does not exist, or the token may not see it.`);
  const self = await forge.self();
  if (facts.archived) throw new UsageError(`${forge.url} is archived, so nothing can be written there.`);
  // GitHub does not report the rights of an app's token here.
  if (facts.permissions?.push === false && !self.endsWith('[bot]'))
    throw new UsageError(`${self} has no write access to ${forge.url}. Use the token of somebody who has.`);
  if (tracker.backend === 'forge' && facts.has_issues === false)
    throw new UsageError(`tracker.backend is forge, but ${forge.url} has its issues turned off.`);
  return self;
}
