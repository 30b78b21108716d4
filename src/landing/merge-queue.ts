import type { Outage } from '../runners/session.ts';
import type { FastForward } from '../git/fast-forward.ts';
import type { CommandOutcome } from '../jobs/job.ts';
import { coalesce } from '../support/coalesce.ts';
import { messageOf } from '../support/errors.ts';
import { nextToTest, type TestState } from './bisection.ts';

type GateFailure = Extract<CommandOutcome, { kind: 'failed' }>;

/** The commit that would land a change on top of another. It is that other commit itself when nothing changes. */
export interface Candidate {
  kind: 'candidate';
  commit: string;
  changed: string[];
}

export type Refusal = { kind: 'conflict' } | { kind: 'forbidden'; files: string[] };

export type LandingResult =
  /** `commit` is absent when there was nothing to land. */
  | { kind: 'landed'; commit?: string }
  | Refusal
  | GateFailure
  | Extract<FastForward, { kind: 'blocked' }>
  | { kind: 'outage'; outage: Outage }
  | { kind: 'cancelled' };

/** The repository and the gates, as the queue needs them. */
export interface LandingSite<Change> {
  tip(): Promise<string>;
  build(change: Change, onto: string): Promise<Candidate | Refusal>;
  /** Runs the gates on a commit that adds `changes` to the tip. */
  test(commit: string, changes: Change[], signal: AbortSignal): Promise<CommandOutcome>;
  /** Says why the gates fail on the tip itself, if they do, by a run that started after `since`. */
  testTip(tip: string, since: number, signal: AbortSignal): Promise<Outage | undefined>;
  advance(from: string, to: string): Promise<FastForward>;
}

interface Entry<Change> {
  change: Change;
  signal: AbortSignal;
  resolve(result: LandingResult): void;
  /** It conflicts with a change ahead of it, and waits until the line has moved on from this generation. */
  parkedIn?: number;
}

interface Link<Change> extends Candidate {
  entry: Entry<Change>;
  parent: string;
  state: TestState;
  failure?: GateFailure;
  outage?: Extract<LandingResult, { kind: 'outage' }>;
  startedAt: number;
  run?: AbortController;
}

/**
 * Keeps the landing branch green. Changes line up as a chain of commits on the tip. Each free gate tests the end of the
 * chain, so a pass lands all changes up to there at once; after a failure the gates search for the first bad link.
 */
export class MergeQueue<Change> {
  readonly #site: LandingSite<Change>;
  readonly #concurrency: number;
  readonly #wake = coalesce(() => this.#step().catch((error: unknown) => this.#giveUp(error)));
  #waiting: Entry<Change>[] = [];
  #chain: Link<Change>[] = [];
  #tip = '';
  #generation = 0;
  #running = 0;

  constructor(site: LandingSite<Change>, concurrency: number) {
    this.#site = site;
    this.#concurrency = concurrency;
  }

  /** Aborting withdraws the change, unless it is landing at that moment. */
  submit(change: Change, signal: AbortSignal): Promise<LandingResult> {
    return new Promise<LandingResult>((resolve) => {
      this.#waiting.push({ change, signal, resolve });
      signal.addEventListener('abort', this.#wake);
      this.#wake();
    }).finally(() => signal.removeEventListener('abort', this.#wake));
  }

  async #step(): Promise<void> {
    if (this.#chain.length + this.#waiting.length === 0) return;
    const tip = await this.#site.tip();
    if (tip !== this.#tip) this.#cut(0);
    this.#tip = tip;
    this.#remove(({ signal }) => signal.aborted, { kind: 'cancelled' });
    await this.#landPassed();
    const outage = this.#chain.find((link) => link.outage)?.outage;
    if (outage !== undefined) this.#remove(() => true, outage);
    this.#blameFirst();
    await this.#extend();
    while (this.#running < this.#concurrency) {
      const link = this.#chain[nextToTest(this.#chain.map(({ state }) => state)) ?? -1];
      if (link === undefined) break;
      void this.#test(link);
    }
  }

  async #landPassed(): Promise<void> {
    const group = this.#chain.slice(0, this.#chain.findLastIndex(({ state }) => state === 'passed') + 1);
    const last = group.at(-1);
    if (last === undefined) return;
    const moved = await this.#site.advance(this.#tip, last.commit);
    if (moved.kind === 'moved') {
      this.#cut(0);
      this.#tip = await this.#site.tip();
    } else if (moved.kind === 'blocked') {
      const touches = ({ changed }: Link<Change>): boolean =>
        changed.some((path) => moved.files.some((file) => overlaps(path, file)));
      const held = (group.some(touches) ? group.filter(touches) : group).map(({ entry }) => entry);
      this.#remove((entry) => held.includes(entry), moved);
    } else {
      this.#tip = last.commit;
      this.#generation++;
      for (const { entry, commit, parent, run } of this.#chain.splice(0, group.length)) {
        run?.abort();
        entry.resolve({ kind: 'landed', commit: commit === parent ? undefined : commit });
      }
    }
  }

  /** The first link fails, and differs from the tip by one change only. That is its fault, unless the tip fails too. */
  #blameFirst(): void {
    const [first] = this.#chain;
    if (first?.failure === undefined) return;
    const { entry, failure, startedAt } = first;
    this.#cut(0);
    this.#waiting.shift();
    this.#site.testTip(this.#tip, startedAt, entry.signal).then(
      (outage) =>
        entry.resolve(entry.signal.aborted ? { kind: 'cancelled' } : outage ? { kind: 'outage', outage } : failure),
      (error: unknown) => entry.resolve(broken(error)),
    );
  }

  async #extend(): Promise<void> {
    for (const entry of this.#waiting.filter(({ parkedIn }) => parkedIn !== this.#generation)) {
      const parent = this.#chain.at(-1)?.commit ?? this.#tip;
      const built = await this.#site.build(entry.change, parent);
      if (
        built.kind === 'conflict' &&
        parent !== this.#tip &&
        (await this.#site.build(entry.change, this.#tip)).kind === 'candidate'
      ) {
        entry.parkedIn = this.#generation;
        continue;
      }
      this.#waiting.splice(this.#waiting.indexOf(entry), 1);
      if (built.kind === 'candidate') this.#chain.push({ ...built, entry, parent, state: 'untested', startedAt: 0 });
      else entry.resolve(built);
    }
  }

  async #test(link: Link<Change>): Promise<void> {
    const run = new AbortController();
    const changes = this.#chain.slice(0, this.#chain.indexOf(link) + 1).map(({ entry }) => entry.change);
    Object.assign(link, { run, state: 'running', startedAt: Date.now() });
    this.#running++;
    const outcome = await this.#site.test(link.commit, changes, run.signal).catch(broken);
    this.#running--;
    link.state = 'untested';
    if (outcome.kind === 'passed') link.state = 'passed';
    if (outcome.kind === 'failed' && !run.signal.aborted) {
      Object.assign(link, { state: 'failed', failure: outcome });
      for (const later of this.#chain.slice(this.#chain.indexOf(link) + 1)) later.run?.abort();
    }
    if (outcome.kind === 'outage' && !run.signal.aborted) link.outage = outcome;
    this.#wake();
  }

  /** Takes the links from `index` on out of the chain, to be built again. */
  #cut(index: number): void {
    const links = this.#chain.splice(index);
    for (const { run } of links) run?.abort();
    this.#waiting.unshift(...links.map(({ entry }) => entry));
    this.#generation++;
  }

  #remove(matches: (entry: Entry<Change>) => boolean, result: LandingResult): void {
    const first = this.#chain.findIndex(({ entry }) => matches(entry));
    if (first !== -1) this.#cut(first);
    for (const entry of this.#waiting.filter(matches)) entry.resolve(result);
    this.#waiting = this.#waiting.filter((entry) => !matches(entry));
  }

  #giveUp(error: unknown): void {
    this.#remove(() => true, broken(error));
  }
}

function broken(error: unknown): { kind: 'outage'; outage: Outage } {
  return { kind: 'outage', outage: { cause: 'machine', message: `Nothing can land: ${messageOf(error)}` } };
}

function overlaps(a: string, b: string): boolean {
  return `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
}
