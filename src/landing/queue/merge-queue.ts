import type { FastForward } from '../../git/fast-forward.ts';
import type { FileEdit } from '../../git/merge.ts';
import { coalesce } from '../../support/coalesce.ts';
import type { GateFailure, GateTrial, GateVerdict } from '../gates/verdict.ts';
import type { Landed, NoVerdict, Outdated } from '../lander.ts';
import { brokenLanding } from '../refusals.ts';
import { nextToTest, type TestState } from './bisection.ts';

/** The commit that would land a change on top of another. It is that other commit itself when nothing changes. */
export interface StackedCommit {
  kind: 'stacked';
  commit: string;
  tree: string;
  changed: string[];
}

export type QueueResult =
  | Landed
  | Outdated
  | { kind: 'conflict' }
  /** The gates passed, but made these edits. `commit` is the change on top of `parent`. */
  | { kind: 'edited'; commit: string; parent: string; edits: FileEdit[] }
  | GateFailure
  | Extract<FastForward, { kind: 'blocked' }>
  | NoVerdict;

/** The repository and the gates, as the queue needs them. */
export interface LandingSite<Change> {
  tip(): Promise<string>;
  build(change: Change, onto: string): Promise<StackedCommit | { kind: 'conflict' } | NoVerdict>;
  test(trial: GateTrial, signal: AbortSignal): Promise<GateVerdict>;
  advance(from: string, to: string): Promise<FastForward>;
}

interface Entry<Change> {
  change: Change;
  signal: AbortSignal;
  resolve(result: QueueResult): void;
  /** It conflicts with a change ahead of it, and waits until the line has moved on from this generation. */
  parkedIn?: number;
}

interface Link<Change> extends StackedCommit {
  entry: Entry<Change>;
  parent: string;
  state: TestState;
  edits?: FileEdit[];
  /** The verdict on it alone, with no other change below it. */
  blame?: GateFailure | NoVerdict;
  run?: AbortController;
}

/**
 * Keeps the landing branch green. Changes line up as a chain of commits on the tip. Each free gate tests the end of the
 * chain, so a pass lands all changes up to there at once; after a failure the gates search for the first bad link.
 */
export class MergeQueue<Change extends { id: string; isCurrent(): Promise<boolean> }> {
  readonly #site: LandingSite<Change>;
  readonly #concurrency: number;
  readonly #wake = coalesce(() =>
    this.#step().catch((error: unknown) => this.#remove(() => true, brokenLanding(error))),
  );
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
  submit(change: Change, signal: AbortSignal): Promise<QueueResult> {
    return new Promise<QueueResult>((resolve) => {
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
    this.#handOutEdits();
    this.#blameFirst();
    await this.#extend();
    while (this.#running < this.#concurrency) {
      const link = this.#chain[nextToTest(this.#chain.map(({ state }) => state)) ?? -1];
      // A verdict that came in during this step is acted on in the next.
      if (link === undefined || link.blame || link.edits) break;
      void this.#test(link);
    }
  }

  async #landPassed(): Promise<void> {
    const group = this.#chain.slice(0, this.#chain.findLastIndex(({ state }) => state === 'passed') + 1);
    const last = group.at(-1);
    if (last === undefined) return;
    const current = await Promise.all(group.map(({ entry }) => entry.change.isCurrent()));
    const outdated = group.filter((_, index) => !current[index]).map(({ entry }) => entry);
    if (outdated.length > 0) {
      this.#remove((entry) => outdated.includes(entry), { kind: 'outdated' });
      return this.#landPassed();
    }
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

  /** An edit belongs to the one change that touched its file. Where that does not settle it, the search does. */
  #handOutEdits(): void {
    const stack = this.#chain.slice(0, this.#chain.findIndex(({ edits }) => edits) + 1);
    const paths = stack.map(({ changed }) => new Set(changed));
    const shares = Map.groupBy(stack.at(-1)?.edits ?? [], ({ path }) => {
      const owners = stack.filter((_, index) => stack.length === 1 || paths[index]?.has(path));
      return owners.length === 1 ? owners[0] : undefined;
    });
    for (const [link, edits] of shares.has(undefined) ? [] : shares) {
      if (link)
        this.#remove((entry) => entry === link.entry, {
          kind: 'edited',
          commit: link.commit,
          parent: link.parent,
          edits,
        });
    }
  }

  /** Trouble with the machine would meet every other change too. */
  #blameFirst(): void {
    const [first] = this.#chain;
    if (first?.blame === undefined) return;
    const meetsAll = first.blame.kind === 'outage' && first.blame.outage.cause === 'machine';
    this.#remove((entry) => meetsAll || entry === first.entry, first.blame);
  }

  async #extend(): Promise<void> {
    for (const entry of this.#waiting.filter(({ parkedIn }) => parkedIn !== this.#generation)) {
      const parent = this.#chain.at(-1)?.commit ?? this.#tip;
      const built = await this.#site.build(entry.change, parent).catch(brokenLanding);
      if (
        built.kind === 'conflict' &&
        parent !== this.#tip &&
        (await this.#site.build(entry.change, this.#tip)).kind === 'stacked'
      ) {
        entry.parkedIn = this.#generation;
        continue;
      }
      this.#waiting.splice(this.#waiting.indexOf(entry), 1);
      if (built.kind === 'stacked') this.#chain.push({ ...built, entry, parent, state: 'untested' });
      else entry.resolve(built);
    }
  }

  async #test(link: Link<Change>): Promise<void> {
    const run = new AbortController();
    const ids = this.#chain.slice(0, this.#chain.indexOf(link) + 1).map(({ entry }) => entry.change.id);
    const searching = ids.length > 1 && this.#chain.some(({ state }) => state === 'failed');
    const holdBack = (state: TestState): void => {
      if (run.signal.aborted) return;
      link.state = state;
      for (const later of this.#chain.slice(this.#chain.indexOf(link) + 1)) later.run?.abort();
    };
    link.run = run;
    link.state = link.state === 'failed' ? 'in_doubt' : 'running';
    this.#running++;
    const { commit, tree } = link;
    const trial = { commit, tree, ids, tip: this.#tip, searching, onDoubt: () => holdBack('in_doubt') };
    const verdict = await this.#site.test(trial, run.signal).catch(brokenLanding);
    this.#running--;
    link.state = 'untested';
    if (verdict.kind === 'passed') link.state = 'passed';
    else if (verdict.kind !== 'cancelled' && !run.signal.aborted) {
      holdBack('failed');
      if (verdict.kind === 'edited') link.edits = verdict.edits;
      else if (ids.length === 1) link.blame = verdict;
    }
    this.#wake();
  }

  /** Takes the links from `index` on out of the chain, to be built again. */
  #cut(index: number): void {
    const links = this.#chain.splice(index);
    for (const { run } of links) run?.abort();
    this.#waiting.unshift(...links.map(({ entry }) => entry));
    this.#generation++;
  }

  #remove(matches: (entry: Entry<Change>) => boolean, result: QueueResult): void {
    const first = this.#chain.findIndex(({ entry }) => matches(entry));
    if (first !== -1) this.#cut(first);
    for (const entry of this.#waiting.filter(matches)) entry.resolve(result);
    this.#waiting = this.#waiting.filter((entry) => !matches(entry));
  }
}

function overlaps(a: string, b: string): boolean {
  return `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
}
