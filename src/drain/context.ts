import { createHash } from 'node:crypto';
import type { Config } from '../config/schema.ts';
import type { EventBus } from '../events/bus.ts';
import type { Diagnostics } from '../events/diagnostics.ts';
import type { Repository } from '../git/repository.ts';
import type { BeadGuard } from '../jobs/bead-guard.ts';
import type { Executor, WorkspacePlace } from '../jobs/job.ts';
import type { Ledger } from '../jobs/ledger.ts';
import type { OutageHold } from '../jobs/outage-hold.ts';
import type { Tracker } from '../tracker/tracker.ts';
import type { State } from './state.ts';

/** What the parts of one run work with. */
export interface DrainContext {
  readonly config: Config;
  readonly repo: Repository;
  /** With `auto` resolved. */
  readonly commands: { setup: string[]; verify: string[] };
  readonly template: string;
  readonly tracker: Tracker;
  readonly executor: Executor;
  readonly guard: BeadGuard;
  readonly state: State;
  readonly ledger: Ledger;
  readonly outages: OutageHold;
  readonly bus: EventBus;
  readonly diagnostics: Diagnostics;
}

/** A workspace at `commit`, whose landing branch is at `base`. */
export function placeAt({ config, repo, commands }: DrainContext, commit: string, base = commit): WorkspacePlace {
  return {
    kind: 'workspace',
    repo: repo.root,
    commit,
    base: { branch: repo.branch, commit: base },
    identity: repo.identity,
    setup: { commands: commands.setup, timeoutMs: config.verify.timeout },
    copy: config.workspace.copy,
    sandbox: config.sandbox,
  };
}

/** `atari/ID`, or for an id that git would refuse, as much of it as fits and a hash. */
export function branchOf(id: string): string {
  if (/^\w(?!.*\.\.)[\w.-]{0,99}$/.test(id) && !/\.(lock)?$/.test(id)) return `atari/${id}`;
  return `atari/${id.replace(/\W+/g, '_').slice(0, 40)}-${createHash('sha256').update(id).digest('hex').slice(0, 8)}`;
}
