// npm run faults -- [--seeds 200] [--from 1] [--jobs 1], or --seed N for one seed with all that happened in it.
import { parseArgs } from 'node:util';
import PQueue from 'p-queue';
import * as z from 'zod';
import { describePlan, FAULT_KINDS, planFor } from './plan.ts';
import { lacking, runSeed, type SeedResult } from './run-seed.ts';

const count = z.coerce.number().int().positive();
const Options = z.object({
  seed: count.optional(),
  seeds: count.default(200),
  from: count.default(1),
  jobs: count.default(1),
});
const flags = Object.fromEntries(Object.keys(Options.shape).map((name) => [name, { type: 'string' as const }]));
const options = Options.parse(parseArgs({ options: flags }).values);

const seeds = options.seed ? [options.seed] : Array.from({ length: options.seeds }, (_, index) => options.from + index);
const results = new Map<number, SeedResult>();
await new PQueue({ concurrency: options.jobs }).addAll(seeds.map((seed) => () => run(seed)));

const struck = [...results.values()].flatMap((result) => result.struck);
const failed = seeds.filter((seed) => results.get(seed)?.violations.length);
const tally = FAULT_KINDS.map((kind) => `${kind} ${struck.filter((each) => each === kind).length}`);
console.log(`\nThe model is scripted. Faults that struck: ${tally.join(', ')}`);
console.log(`${results.size - failed.length} passed, ${failed.length} failed, ${seeds.length - results.size} skipped`);
if (failed.length > 0) console.log(`Failed: ${failed.join(' ')}. Run one again with --seed.`);
process.exitCode = failed.length > 0 || results.size === 0 ? 1 : 0;

async function run(seed: number) {
  const plan = planFor(seed);
  const lack = lacking(plan);
  if (lack !== undefined) return console.log(`seed ${seed} skipped: it needs ${lack}`);
  const startedAt = Date.now();
  const result = await runSeed(plan).catch((error) => ({ violations: [error.message], struck: [], diary: [] }));
  results.set(seed, result);
  const passed = result.violations.length === 0;
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  console.log(
    `seed ${seed} ${passed ? 'ok' : 'FAILED'} in ${seconds} s: ${describePlan(plan)}; ${result.struck.join(' ')}`,
  );
  for (const violation of result.violations) console.log(`  ! ${violation}`);
  // Timing differs from run to run, so a failure may not come again.
  if (!passed || options.seed) console.log(result.diary.join('\n').replace(/^/gm, '    '));
}
