// Runs the gates as often as it takes to tell bad work from a broken landing branch, and both from a flaky gate.
import type { LandingMemory } from '../memory.ts';
import { causeOf, tipFails } from '../refusals.ts';
import type { GateFailure, GateTarget, GateTrial, GateVerdict } from './verdict.ts';

/**
 * How many failures in a row count as a real one. A gate that fails one run in three fails four in a row once in 81
 * tries, and eight once in 6561. A stack is only searched after its failure, so a mistake there costs nothing.
 */
const FAILURES = { stack: 2, steadyGate: 2, unknownGate: 4, tip: 5, flakyGate: 8 };
/** After so many passes with no flake, the gates count as steady. */
const STEADY_PASSES = 10;
/** How often work that failed and then passed is run again, to see whether that was a single mishap. */
const CONFIRMING_RUNS = 5;
/** How often the landing branch must pass before work is blamed for making a gate flaky. */
const TIP_RUNS = 12;
/** A slower gate gets half as many runs, and at least two. */
const SLOW_MS = 5 * 60_000;

export interface GateJudgeOptions {
  run(target: GateTarget, signal: AbortSignal): Promise<GateVerdict>;
  /** The landing branch at a commit. */
  tipAt(commit: string): Promise<GateTarget>;
  branch: string;
  memory: Pick<LandingMemory, 'has' | 'set'>;
  onFlake(this: void, failure: GateFailure, ids: string[]): void;
}

export class GateJudge {
  readonly #options: GateJudgeOptions;
  /** By tree: its failures since it last passed. */
  readonly #failures = new Map<string, GateFailure[]>();
  /** By gate: the ways in which it has failed on a landing branch on which it also passes. */
  readonly #flakes = new Map<string, Set<string>>();
  #steadiness = 0;
  #slow = false;

  constructor(options: GateJudgeOptions) {
    this.#options = options;
  }

  /** A failure of one bead alone is that bead's fault. One of a stack may be anyone's. */
  async judge(trial: GateTrial, signal: AbortSignal): Promise<GateVerdict> {
    const alone = trial.ids.length === 1;
    let verdict = await this.#run(trial, signal);
    if (verdict.kind === 'outage' && verdict.outage.cause === 'machine' && alone)
      return this.#breaksWorkspace(trial, signal);
    while (verdict.kind === 'failed' && !trial.searching && this.#mayBeFlake(trial, verdict)) {
      trial.onDoubt();
      verdict = await this.#run(trial, signal);
    }
    if (verdict.kind === 'failed') return alone ? this.#blame(trial, verdict, signal) : verdict;
    return isPass(verdict) ? ((await this.#doubtPass(trial, signal)) ?? verdict) : verdict;
  }

  /** A failure here is the landing branch's own. */
  async judgeTip(tip: GateTarget, signal: AbortSignal): Promise<GateVerdict> {
    let failure: GateFailure | undefined;
    for (let runs = 1; ; runs++) {
      const verdict = await this.#run(tip, signal);
      this.#failures.delete(tip.tree);
      if (isPass(verdict) && failure !== undefined) this.#noteFlake(failure, tip);
      if (verdict.kind !== 'failed') return verdict;
      failure = verdict;
      const enough = this.#flakes.has(failure.command) ? FAILURES.flakyGate : FAILURES.tip;
      if (runs >= (failure.stage === 'setup' ? FAILURES.steadyGate : this.#scaled(enough))) break;
    }
    // Whatever failed meanwhile will pass once the cause is mended, and is no flake then.
    this.#failures.clear();
    return failure;
  }

  async #blame(trial: GateTrial, failure: GateFailure, signal: AbortSignal): Promise<GateVerdict> {
    const tip = await this.#options.tipAt(trial.tip);
    const verdict = await this.judgeTip(tip, signal);
    if (verdict.kind === 'failed') return { kind: 'outage', outage: tipFails(verdict, this.#options.branch) };
    if (!isPass(verdict) || tip.tree === trial.tree) return verdict;
    // The landing branch may just have shown the gate to be flaky.
    if (this.#mayBeFlake(trial, failure)) return this.judge(trial, signal);
    if (this.#flakes.size === 0) this.#steadiness = STEADY_PASSES;
    return failure;
  }

  /** Gives a verdict if a pass is not to be believed: the tree has failed too, or its work made a gate flaky before. */
  async #doubtPass(trial: GateTrial, signal: AbortSignal): Promise<GateVerdict | undefined> {
    const suspect = trial.ids.some((id) => this.#options.memory.has('flakyWork', id));
    const earlier = this.#failures.get(trial.tree)?.at(-1);
    if (earlier === undefined ? !suspect : this.#isKnownFlake(earlier)) return this.#believe(trial, earlier);
    trial.onDoubt();
    if (earlier !== undefined && suspect) return this.#traceFlake(trial, earlier, signal);
    for (let runs = 0; runs < this.#scaled(CONFIRMING_RUNS); runs++) {
      const verdict = await this.#run(trial, signal);
      if (verdict.kind === 'failed') return this.#traceFlake(trial, verdict, signal);
      if (!isPass(verdict)) return verdict;
    }
    return this.#believe(trial, earlier);
  }

  /** The gate fails now and then with this work. That is the work's fault, unless it does so without it too. */
  async #traceFlake(trial: GateTrial, failure: GateFailure, signal: AbortSignal): Promise<GateVerdict | undefined> {
    const tip = await this.#options.tipAt(trial.tip);
    for (let runs = 0; !this.#isKnownFlake(failure) && runs < this.#scaled(TIP_RUNS); runs++) {
      const verdict = await this.#options.run(tip, signal);
      if (verdict.kind === 'failed') this.#noteFlake(verdict, tip);
      else if (!isPass(verdict)) return verdict;
    }
    if (this.#isKnownFlake(failure) || tip.tree === trial.tree) return this.#believe(trial, failure);
    for (const id of trial.ids) this.#options.memory.set('flakyWork', id, true);
    return { ...failure, flaky: true };
  }

  #believe(trial: GateTrial, flake: GateFailure | undefined): undefined {
    const { memory, onFlake } = this.#options;
    for (const id of trial.ids) memory.set('flakyWork', id, false);
    this.#failures.delete(trial.tree);
    if (flake === undefined) return;
    this.#steadiness = 0;
    onFlake(flake, trial.ids);
  }

  /** A tree that cannot be checked out, where the landing branch can, is no reason to hold up other work. */
  async #breaksWorkspace(trial: GateTrial, signal: AbortSignal): Promise<GateVerdict> {
    const control = await this.#options.run(await this.#options.tipAt(trial.tip), signal);
    if (control.kind === 'outage' || control.kind === 'cancelled') return control;
    const verdict = await this.#run(trial, signal);
    if (verdict.kind !== 'outage') return this.judge(trial, signal);
    return { kind: 'failed', stage: 'setup', command: 'git checkout', output: verdict.outage.message };
  }

  async #run(target: GateTarget, signal: AbortSignal): Promise<GateVerdict> {
    const startedAt = Date.now();
    const verdict = await this.#options.run(target, signal);
    if (verdict.kind === 'failed') this.#failures.getOrInsert(target.tree, []).push(verdict);
    if (isPass(verdict)) this.#steadiness++;
    if (verdict.kind !== 'cancelled') this.#slow = Date.now() - startedAt > SLOW_MS;
    return verdict;
  }

  #mayBeFlake({ tree, ids }: GateTrial, failure: GateFailure): boolean {
    const usual = this.#steadiness >= STEADY_PASSES ? FAILURES.steadyGate : FAILURES.unknownGate;
    const enough = ids.length > 1 ? FAILURES.stack : this.#isKnownFlake(failure) ? FAILURES.flakyGate : usual;
    return (this.#failures.get(tree)?.length ?? 0) < this.#scaled(enough);
  }

  #noteFlake(failure: GateFailure, tip: GateTarget): void {
    this.#flakes.getOrInsert(failure.command, new Set()).add(wayOf(failure));
    this.#steadiness = 0;
    this.#options.onFlake(failure, tip.ids);
  }

  /** One flaky test excuses only its own failures. Once a gate fails in several ways, they cannot be told apart. */
  #isKnownFlake(failure: GateFailure): boolean {
    const ways = this.#flakes.get(failure.command);
    return ways !== undefined && (ways.size > 1 || ways.has(wayOf(failure)));
  }

  #scaled(runs: number): number {
    return this.#slow ? Math.max(2, runs >> 1) : runs;
  }
}

function isPass(verdict: GateVerdict): boolean {
  return verdict.kind === 'passed' || verdict.kind === 'edited';
}

function wayOf(failure: GateFailure): string {
  return causeOf(failure).replace(/\d+/g, '0');
}
