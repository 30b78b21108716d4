// A whole audit against the same scripted durations with a barrier after every stage.
import { isDeepStrictEqual } from 'node:util';
import type { AuditReport } from '../src/audit/report/report.ts';
import { STAGES } from '../src/audit/report/report.ts';
import { answer } from '../src/demo/audit/request.ts';
import { call } from '../src/demo/model-reply.ts';
import { Simulation } from '../test/audit/pipeline/simulation.ts';
import { makeWorkload, placeOf } from '../test/audit/pipeline/workload.ts';
import type { Parts } from '../test/audit/reviewer.ts';
import { withAudit } from './audit/support.ts';
import { type Measure, timed } from './measure.ts';

const SEEDS = 41;
/** The real run's seconds per scripted second. Starting an agent does not shrink with it, which counts against us. */
const SCALE = 1 / 20;
const TARGET = 1 / 1.8;

export default async function (): Promise<Measure[]> {
  const runs = [];
  for (let seed = 1; seed <= SEEDS; seed++) {
    const workload = makeWorkload(seed);
    const simulation = new Simulation(workload.texts, workload.act);
    const barriers = workload.withBarriers(simulation.audit.run.settings.stages);
    requireSameFindings(await simulation.run(), barriers.findings);
    runs.push({ workload, barriers, seconds: simulation.now / 1000 });
  }
  const middle = runs.sort((a, b) => a.seconds / a.barriers.seconds - b.seconds / b.barriers.seconds)[SEEDS >> 1]!;
  const { workload, barriers } = middle;

  const parts: Parts = {};
  for (const stage of STAGES) {
    parts[stage] = (question, { turn }) => {
      const act = workload.act(stage, question);
      return turn === 0
        ? call('Glob', { pattern: 'none' })
        : { ...answer(act.answer), delayMs: act.seconds * 1000 * SCALE };
    };
  }
  const files = Object.fromEntries(Object.entries(workload.texts).map(([name, lines]) => [name, lines.join('\n')]));
  const realMs = await withAudit(files, parts, async ({ audit, report }) => {
    const ms = await timed(audit);
    requireSameFindings(await report(), barriers.findings);
    return ms;
  });
  return [
    {
      name: `whole run on a virtual clock, the median of ${SEEDS} seeds`,
      value: middle.seconds,
      unit: 's',
      baseline: { name: 'with barriers', value: barriers.seconds },
      atMost: TARGET,
    },
    {
      name: `that seed through the real command, ${1 / SCALE} times as fast`,
      value: realMs / 1000,
      unit: 's',
      baseline: { name: 'with barriers and agents that start in no time', value: barriers.seconds * SCALE },
      atMost: 1 / 1.9,
    },
  ];
}

function requireSameFindings({ findings }: AuditReport, expected: string[]) {
  if (!isDeepStrictEqual(findings.map(placeOf).sort(), expected)) throw new Error('The findings differ.');
}
