import { realpathSync } from 'node:fs';
import { emptyOutcome, type Session } from '../runners/runner.ts';
import { type RunnerSettings, Runners } from '../runners/runners.ts';
import type { Outage, SessionLink } from '../runners/session.ts';
import { closeSandbox } from '../sandbox/command.ts';
import { messageOf } from '../support/errors.ts';
import type { CommandJob, CommandOutcome, Executor, SessionJob, SessionJobOutcome, WorkspacePlace } from './job.ts';
import { LaunchLimiter } from './launch-limiter.ts';
import { SessionEnding } from './session-ending.ts';
import { pruneWorkspaces, WorkspacePool } from './workspace-pool.ts';
import type { Slot } from './workspace-slot.ts';

interface WorkspaceJob {
  place: WorkspacePlace & { branch: string };
  session: SessionJob['session'];
}

/** Runs jobs on this machine. A remote worker runs its jobs through one too. */
export class LocalExecutor implements Executor {
  readonly #runners: Runners;
  readonly #pools = new Map<string, WorkspacePool>();
  /** Work that no job waits for, but that must be over before we exit. */
  readonly #background = new Set<Promise<unknown>>();
  readonly #line = new LaunchLimiter();
  readonly #closing = new AbortController();

  constructor(settings: RunnerSettings) {
    this.#runners = new Runners(settings);
  }

  async runSession({ place, session }: SessionJob, link: SessionLink): Promise<SessionJobOutcome> {
    try {
      if (link.signal.aborted) return emptyOutcome({ kind: 'cancelled' });
      if (place.kind === 'snapshot') {
        const opened = await this.#runners.open(session, { cwd: realpathSync(place.folder) });
        const run = await opened.run(link);
        this.#track(run.gone);
        return run.outcome;
      }
      return await this.#line.run(async (isUp) => {
        if (link.signal.aborted) return emptyOutcome({ kind: 'cancelled' });
        return this.#pool(place).lease('session', place.branch, (slot) =>
          this.#work(slot, { place, session }, link, isUp),
        );
      });
    } catch (error) {
      return emptyOutcome({ kind: 'outage', outage: brokenMachine(error) });
    }
  }

  async runCommands(job: CommandJob, signal: AbortSignal): Promise<CommandOutcome> {
    try {
      return await this.#pool(job.place).lease('gate', undefined, (slot) => slot.runCommands(job, signal));
    } catch (error) {
      return { kind: 'outage', outage: brokenMachine(error) };
    }
  }

  async recover(place: WorkspacePlace, branch?: string): Promise<void> {
    await this.#pool(place).recover(place, branch);
  }

  prepare({ place, session }: SessionJob): void {
    if (place.kind !== 'workspace' || this.#pool(place).slots.some(({ tree }) => this.#runners.hasSpare(tree))) return;
    const prepared = this.#pool(place).lease('session', undefined, async (slot) => {
      const { opened } = await this.#prepare(slot, { place, session }, this.#closing.signal);
      this.#track(this.#startSpare(opened));
    });
    this.#track(prepared);
  }

  forget(): void {
    // Outcomes are not kept here.
  }

  workers(): undefined {
    return undefined;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#background);
    await this.#runners.close();
    for (const pool of this.#pools.values()) pool.close();
    await closeSandbox();
  }

  async #work(
    slot: Slot,
    { place, session }: WorkspaceJob,
    link: SessionLink,
    isUp: () => void,
  ): Promise<SessionJobOutcome> {
    const { setup, opened } = await this.#prepare(slot, { place, session }, link.signal);
    if (setup.kind === 'cancelled') return emptyOutcome(setup);
    // If only the bead's own branch cannot be set up, its agent is the one to mend that.
    if (setup.kind === 'failed' && place.commit === place.base.commit) {
      return emptyOutcome({ kind: 'outage', outage: setupOutage(setup, place.base.branch) });
    }
    await slot.admitAgent(place, place.branch);
    const ending = new SessionEnding(link, slot.view(place, place.branch));
    const onEvent: SessionLink['onEvent'] = (event) => {
      ending.notice(event);
      // A warm agent costs more CPU in all than a cold one, so it pays only while no other agent is starting.
      if (event.type === 'reply' && event.turn === 1 && this.#line.idle) this.#track(this.#startSpare(opened));
      isUp();
      link.onEvent(event);
    };
    const ask: SessionLink['ask'] = (request) => ending.ask(request);
    const { outcome, gone } = await opened.run({ ...link, onEvent, ask });
    const cutOff = outcome.end.kind !== 'finished';
    try {
      // Nothing outlives a sandboxed command that ended by itself, so then there is no writer to wait for.
      if (cutOff || !place.sandbox.enabled) await gone;
      else this.#track(gone);
      const changedAfterClose = await ending.changedAfterClose();
      const saved = await slot.save(place, place.branch, cutOff || ending.released);
      return { ...outcome, ...saved, ...(changedAfterClose && { changedAfterClose }) };
    } catch (error) {
      return { ...outcome, end: { kind: 'outage', outage: brokenMachine(error) } };
    }
  }

  async #prepare(
    slot: Slot,
    { place, session }: WorkspaceJob,
    signal: AbortSignal,
  ): Promise<{ setup: CommandOutcome; opened: Session }> {
    const preparing = slot.prepare(place, place.branch, signal);
    const planning = slot.site(place).then((site) => this.#runners.open(session, site));
    // The lease must not end while either is still at work.
    await Promise.allSettled([preparing, planning]);
    return { setup: await preparing, opened: await planning };
  }

  #startSpare(like: Session): Promise<void> {
    return this.#line.run(async () => (this.#closing.signal.aborted ? undefined : like.startSpare?.()));
  }

  #pool({ repo }: WorkspacePlace): WorkspacePool {
    if (this.#pools.size === 0) this.#track(pruneWorkspaces());
    const pool = this.#pools.get(repo) ?? new WorkspacePool(repo, (tree) => this.#runners.hasSpare(tree));
    this.#pools.set(repo, pool);
    return pool;
  }

  /** Such work only saves time or space. If it fails, the job that needs it fails too, and says why. */
  #track(work: Promise<unknown>): void {
    const tracked = work.catch(() => {}).finally(() => this.#background.delete(tracked));
    this.#background.add(tracked);
  }
}

function setupOutage({ command, output }: { command: string; output: string }, branch: string): Outage {
  return {
    cause: 'setup',
    message: `The set-up command \`${command}\` fails on ${branch}. Mend it, or set workspace.setup.\n${output}`,
  };
}

function brokenMachine(error: unknown): Outage {
  return { cause: 'machine', message: `A workspace cannot be used: ${messageOf(error)}` };
}
