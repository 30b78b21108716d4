// What the rest of a run may cost, worked out before any request.
import type { Config } from '../../config/schema.ts';
import { costOf, priceOf } from '../../runners/prices.ts';
import { UsageError } from '../../support/errors.ts';
import { formatUsd } from '../../support/text.ts';
import { plannedSweep } from '../pipeline/plan.ts';
import type { Stage } from '../report/report.ts';
import { promptOf } from '../stages/session.ts';
import { TASKS_PER_PASS } from '../stages/tasks.ts';
import { bytesOf } from '../sweep/pack.ts';
import { type Audit, filesInScope } from './run.ts';

/** A run that may cost more than this needs `--max-cost-usd`. */
const UNASKED_USD = 50;

const BYTES_PER_TOKEN = 3.6;
const TOKENS_PER_LINE = 11;
/** What a runner adds to each request, which is mostly the descriptions of its tools. */
const RUNNER_BYTES = { api: 4000, claudeCode: 25_000 };
/** Of a message, less the code: the task, or the checklist. */
const QUESTION_BYTES = 2000;

/** What the high end assumes. */
const BUSY = { codeTokensPerHunt: 20_000, mostTokensRead: 30_000, turns: 8, outputTokens: 4000, huntsPerFinding: 4 };
const SHORTEST_ANSWER_TOKENS = 300;

export interface CostEstimate {
  sweepHunts: number;
  /** In the first requests of the sessions that are certain to run, cached or not. */
  inputTokens: number;
  /** Those sessions answer at once, and nothing is found. */
  lowUsd: number;
  /** Agents read around, the plans are full and there are findings to check. It is no limit. */
  highUsd: number;
  /** The models whose price is a guess. */
  guessedPrices: string[];
}

interface Sessions {
  stage: Stage;
  count: number;
  /** In each one's question. */
  codeTokens?: number;
}

export function estimateCost(audit: Audit, prices: Config['prices'], onClaudeCode: Set<Stage>): CostEstimate {
  const { run, inputs, tasks } = audit;
  const linesOf = (files: { lines: number }[]): number => files.reduce((sum, { lines }) => sum + lines, 0);
  const pending = tasks.all.filter(({ state }) => state === 'pending');
  const packs = [...plannedSweep(audit), ...tasks.pending('hunt').flatMap(({ pack }) => pack ?? [])];
  const plans = !tasks.of('recon')[0]?.result && filesInScope(inputs).length + inputs.removals.length > 0;
  const { gapfill_iterations: gapfills, feedback_iterations: feedbacks } = run.settings.loops;
  const certain: Sessions[] = [
    { stage: 'recon', count: Number(plans) },
    { stage: 'gapfill', count: Number(plans && gapfills > 0) },
    ...packs.map(
      ({ pieces }): Sessions => ({ stage: 'hunt', count: 1, codeTokens: bytesOf(pieces) / BYTES_PER_TOKEN }),
    ),
    ...pending.flatMap((task) => (task.stage === 'recon' || 'pack' in task ? [] : { stage: task.stage, count: 1 })),
  ];

  const bySize = Math.ceil((linesOf(filesInScope(inputs)) * TOKENS_PER_LINE) / BUSY.codeTokensPerHunt);
  const planned = plans ? Math.min(run.maxReconTasks, 3 + bySize) : 0;
  const first = planned + certain.filter(({ stage }) => stage === 'hunt').length;
  const passes = first === 0 ? 0 : Math.max(0, gapfills + feedbacks);
  const further = passes * Math.min(TASKS_PER_PASS, Math.ceil(first / 8));
  const imported =
    inputs.imported?.filter(({ anchor, fingerprint }) => anchor && !tasks.find('trace', fingerprint)).length ?? 0;
  const checks =
    Math.ceil((first + further) / BUSY.huntsPerFinding) + (first === 0 ? 0 : inputs.earlier.length) + imported;
  const possible: Sessions[] = [
    { stage: 'hunt', count: planned + further },
    { stage: 'validate', count: checks },
    { stage: 'trace', count: checks },
    ...(['dedupe', 'feedback', 'report'] as const).map((stage) => ({ stage, count: Math.ceil(checks / 40) })),
  ];

  const prefixes = new Map<Stage, number>();
  const prefixOf = (stage: Stage): number =>
    prefixes.getOrInsertComputed(
      stage,
      () =>
        (promptOf(stage).length +
          run.scopeNotes.length +
          RUNNER_BYTES[onClaudeCode.has(stage) ? 'claudeCode' : 'api']) /
        BYTES_PER_TOKEN,
    );
  const questionOf = ({ codeTokens = 0 }: Sessions): number => codeTokens + QUESTION_BYTES / BYTES_PER_TOKEN;
  const priceFor = new Map(Object.values(run.models).map((model) => [model, priceOf(model, prices)]));
  /** Each turn finds all before it in the cache. */
  const usdOf = (sessions: Sessions, use: { turns: number; read: number; output: number }): number => {
    const price = priceFor.get(run.models[sessions.stage]);
    const [prefix, question] = [prefixOf(sessions.stage), questionOf(sessions)];
    const turn = {
      input: 0,
      output: use.output / use.turns,
      cacheWrite: (question + use.read) / use.turns,
      cacheRead: prefix + ((question + use.read / 2) * (use.turns - 1)) / use.turns,
    };
    return price ? sessions.count * use.turns * costOf(price, turn) : 0;
  };
  const read = Math.min(BUSY.mostTokensRead, linesOf(inputs.files) * TOKENS_PER_LINE);
  const busy = { turns: BUSY.turns, read, output: BUSY.outputTokens };
  const sum = (all: Sessions[], of: (sessions: Sessions) => number): number =>
    all.reduce((total, sessions) => total + of(sessions), 0);
  return {
    sweepHunts: packs.length,
    inputTokens: Math.round(sum(certain, (some) => some.count * (prefixOf(some.stage) + questionOf(some)))),
    lowUsd: sum(certain, (some) => usdOf(some, { turns: 1, read: 0, output: SHORTEST_ANSWER_TOKENS })),
    highUsd: sum([...certain, ...possible], (some) => usdOf(some, busy)),
    guessedPrices: [...priceFor].flatMap(([model, { guessed }]) => (guessed ? model : [])),
  };
}

export function needsBudget({ highUsd }: CostEstimate): boolean {
  return highUsd > UNASKED_USD;
}

export function describeCost({ lowUsd, highUsd, guessedPrices }: CostEstimate): string {
  const guess = guessedPrices.length > 0 ? `, with a high guess for the price of ${guessedPrices.join(' and ')}` : '';
  return `${formatUsd(lowUsd)} to ${formatUsd(highUsd)}${guess}`;
}

export function requireBudget(estimate: CostEstimate, maxCostUsd: number | undefined): void {
  if (maxCostUsd !== undefined || !needsBudget(estimate)) return;
  throw new UsageError(
    `This run is estimated at ${describeCost(estimate)}. Above $${UNASKED_USD} it needs --max-cost-usd, so it did not start. ` +
      'Set that limit, or narrow the scope with --path or --exclude; --dry-run shows the scope.',
  );
}
