// A whole audit with an instant model on both runners, and the memory of as many hunts as may run at once.
import { isDeepStrictEqual } from 'node:util';
import { MOST_AGENTS } from '../src/audit/stages/settings.ts';
import { read } from '../src/demo/audit/request.ts';
import { found, type Parts, plan, task } from '../test/audit/reviewer.ts';
import { megabytesWhenAllWait } from './audit/memory.ts';
import { withAudit } from './audit/support.ts';
import { type Measure, timed } from './measure.ts';

const FILES = 50;
const READS = 5;

export default async function (): Promise<Measure[]> {
  return [await wholeAudit(), await manyHunts()];
}

function filesOf(count: number, textOf: (index: number) => string) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`file-${index}.js`, textOf(index)]));
}

function wholeAudit(): Promise<Measure> {
  const files = filesOf(FILES, (index) => `export const find = (id) =>\n  unsafe("SELECT * FROM t${index} " + id);\n`);
  return withAudit(files, {}, async ({ project, audit, report }) => {
    const runOn = async (runner: string) => {
      // A store of its own, so that neither run checks the other's findings again.
      project.env.AUDIT_DATA_DIR = project.path(`../${runner}`);
      project.write({ '../stages.yaml': `defaults: { runner: ${runner} }` });
      const ms = await timed(() => audit('--config', '../stages.yaml'));
      return { seconds: ms / 1000, found: (await report()).findings.map(({ fingerprint }) => fingerprint) };
    };
    const [ours, theirs] = [await runOn('api'), await runOn('claude-code')];
    if (ours.found.length !== FILES || !isDeepStrictEqual(ours.found, theirs.found))
      throw new Error('The findings differ.');
    const baseline = { name: 'runner: claude-code', value: theirs.seconds };
    return {
      name: `an audit of ${FILES} files with one finding each`,
      value: ours.seconds,
      unit: 's',
      baseline,
      atMost: 0.25,
    };
  });
}

export function manyHunts(): Promise<Measure> {
  const files = filesOf(MOST_AGENTS, (index) =>
    `export const value${index} = compute(${index}, options);\n`.repeat(400),
  );
  const names = Object.keys(files);
  let hold = async () => {};
  const parts: Parts = {
    recon: () => plan(names.map((name) => task(name))),
    hunt: async (_question, { turn }) => (turn < READS ? read([names[turn]!]) : hold().then(() => found([]))),
  };
  return withAudit(files, parts, async ({ project }) => {
    project.write({
      '../stages.yaml': `{ stages: { hunt: { concurrency: ${MOST_AGENTS} } }, loops: { gapfill_iterations: 0 } }`,
    });
    const flags = `--no-sweep --max-cost-usd 0 --max-recon-tasks ${MOST_AGENTS} --config ../stages.yaml`;
    const { child, done } = project.start(['audit', 'run', ...flags.split(' ')]);
    const { megabytes, wait } = megabytesWhenAllWait(child.pid!, MOST_AGENTS);
    hold = wait;
    const { code, stderr } = await done;
    if (code !== 0) throw new Error(stderr);
    const name = `${MOST_AGENTS} hunts at once, each having read ${READS} files of 18 KB (PSS)`;
    return { name, value: await megabytes, unit: 'MB', baseline: { name: 'the limit', value: 500 }, atMost: 1 };
  });
}
