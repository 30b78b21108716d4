// Runs the seed that is its argument, and prints a `SeedResult`. run-seed.ts starts it.
import { SAMPLE_FILES } from '../../src/demo/audit/sample.ts';
import { DRAIN_FILES, drainNight } from './drain-night.ts';
import { Night } from './night.ts';
import { planFor } from './plan.ts';
import type { SeedResult } from './run-seed.ts';

const plan = planFor(Number(process.argv[2]));
const [files, run] =
  plan.job === 'audit' ? [SAMPLE_FILES, (await import('./audit-night.ts')).auditNight] : [DRAIN_FILES, drainNight];
const night = new Night(plan, files);
await run(night).catch((error) => night.check(false, error.message));
await night.close();
const { violations, struck, diary } = night;
const result: SeedResult = { violations: [...new Set(violations)], struck: struck.map(({ kind }) => kind), diary };
process.stdout.write(JSON.stringify(result));
