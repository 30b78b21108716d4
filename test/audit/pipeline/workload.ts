// A seeded audit. Each duration and answer follows from the question alone, so every schedule meets the same work.
import { createHash } from 'node:crypto';
import type { Stage } from '../../../src/audit/report/report.ts';
import { finding, task } from '../reviewer.ts';

export interface Shape {
  hunts: number;
  gapfillTasks: number;
  feedbackTasks: number;
  findingsPerHunt: number;
}

const FULL_SIZE: Shape = { hunts: 50, gapfillTasks: 8, feedbackTasks: 12, findingsPerHunt: 0.8 };

const LINES = 8;
const MEDIAN_SECONDS = { hunt: 120, validate: 60, trace: 90 };
const FIXED_SECONDS = { recon: 180, gapfill: 45, dedupe: 45, feedback: 45, report: 60 };
const SIGMA = 0.7;

/** A number from 0 to 1 that depends only on the arguments. */
export function chance(...key: unknown[]) {
  return (createHash('sha1').update(JSON.stringify(key)).digest().readUInt32BE() + 0.5) / 2 ** 32;
}

export function makeWorkload(seed: number, shape = FULL_SIZE) {
  const named = (prefix: string, count: number) => Array.from({ length: count }, (_, index) => `${prefix}-${index}.js`);
  /** The files of recon's hunts, of two gapfill passes and of a feedback pass. */
  const waves = [
    named('recon', shape.hunts),
    named('gap1', shape.gapfillTasks),
    named('gap2', shape.gapfillTasks),
    named('like', shape.feedbackTasks),
  ] as const;
  const lines = Array.from({ length: LINES }, (_, index) => `run(input${index + 1});`);
  const texts = Object.fromEntries(waves.flat().map((file) => [file, lines]));

  const seconds = (stage: keyof typeof MEDIAN_SECONDS, file: string, line = 0) => {
    const [radius, angle] = [chance(seed, stage, file, line, 1), chance(seed, stage, file, line, 2)];
    return MEDIAN_SECONDS[stage] * Math.exp(SIGMA * Math.sqrt(-2 * Math.log(radius)) * Math.cos(2 * Math.PI * angle));
  };
  const flawsIn = (file: string) =>
    lines.flatMap((code, index) =>
      chance(seed, 'flaw', file, index) < shape.findingsPerHunt / LINES ? finding(file, index + 1, code) : [],
    );
  const isReal = ({ file, line_start: line }: { file: string; line_start: number }) =>
    chance(seed, 'real', file, line) < 0.5;

  const act = (stage: Stage, question: any): { seconds: number; answer: any } => {
    const { file, line_start: line } = question.finding ?? {};
    const tasks = (files: string[]) => files.map((name) => task(name));
    switch (stage) {
      case 'hunt': {
        const [target] = question.task.target_files;
        return { seconds: seconds(stage, target), answer: { findings: flawsIn(target), gaps: [] } };
      }
      case 'validate':
        return {
          seconds: seconds(stage, file, line),
          answer: { verdict: isReal(question.finding) ? 'confirmed' : 'rejected', rationale: 'Read it.' },
        };
      case 'trace':
        return {
          seconds: seconds(stage, file, line),
          answer: { reachable: true, rationale: 'Called.', call_chain: [{ file, line, function: 'handler' }] },
        };
      default: {
        const second = question.hunts_so_far?.some(({ files }: any) => files[0].startsWith('gap1'));
        const answers = {
          recon: { subsystems: [], entry_points: [], tasks: tasks(waves[0]) },
          gapfill: { tasks: tasks(waves[second ? 2 : 1]) },
          dedupe: { groups: [] },
          feedback: { tasks: tasks(waves[3]) },
          report: { summary: 'Fix these.', recommendations: [] },
        };
        return { seconds: FIXED_SECONDS[stage], answer: answers[stage] };
      }
    }
  };

  /** The same work with a barrier after every stage: each wave is hunted, then validated, and so on. */
  const withBarriers = (concurrency: Record<keyof typeof MEDIAN_SECONDS, { concurrency: number }>) => {
    const stage = (name: keyof typeof MEDIAN_SECONDS, durations: number[]) => {
      const agents = Array.from({ length: concurrency[name].concurrency }, () => 0);
      for (const duration of durations) agents[agents.indexOf(Math.min(...agents))]! += duration;
      return Math.max(...agents);
    };
    const checks = (name: 'validate' | 'trace', flaws: ReturnType<typeof flawsIn>) =>
      stage(
        name,
        flaws.map(({ file, line_start: line }) => seconds(name, file, line)),
      );
    const hunted = (files: string[]) =>
      stage(
        'hunt',
        files.map((file) => seconds('hunt', file)),
      ) + checks('validate', files.flatMap(flawsIn));
    const traced = (files: string[]) => FIXED_SECONDS.dedupe + checks('trace', files.flatMap(flawsIn).filter(isReal));
    const { recon, gapfill, feedback, report } = FIXED_SECONDS;
    const planning = recon + 2 * gapfill + feedback + report;
    const hunting = waves.map(hunted).reduce((sum, time) => sum + time);
    return {
      seconds: planning + hunting + traced(waves.slice(0, 3).flat()) + traced(waves[3]),
      findings: waves.flat().flatMap(flawsIn).filter(isReal).map(placeOf).sort(),
    };
  };
  return { texts, act, withBarriers };
}

export const placeOf = ({ file, line_start: line }: { file: string; line_start: number }) => `${file}:${line}`;
