// How long `atari events`, `status` and `config` take, from start to exit, against Node doing nothing.
import { spawnSync } from 'node:child_process';
import { appendFileSync, copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { ATARI, Project } from '../test/support/project.ts';
import { type Measure, median, timed } from './measure.ts';

const MB = 1024 * 1024;

export default async function (): Promise<Measure[]> {
  const project = new Project({ files: { 'package.json': '{"scripts": {"test": "node --test"}}' } });
  const node = (args: string[]) =>
    timed(() => {
      const { status, stderr } = spawnSync(process.execPath, args, { cwd: project.root, env: project.env });
      if (status !== 0) throw new Error(`${args.join(' ')} failed: ${stderr}`);
    });

  /** The two take turns, so that a change in the machine's load meets both. */
  async function measure(name: string, args: string[], runs: number, atMost?: number): Promise<Measure> {
    const [own, idle]: [number[], number[]] = [[], []];
    for (let run = 0; run < runs; run++) {
      idle.push(await node(['-e', '0']));
      own.push(await node([ATARI, ...args]));
    }
    return { name, value: median(own), unit: 'ms', baseline: { name: 'node -e 0', value: median(idle) }, atMost };
  }

  const megabyte = sampleMegabyte();
  const grow = (megabytes: number) => {
    for (let added = 0; added < megabytes; added++) appendFileSync(project.path('.atari/atari.log'), megabyte);
  };
  try {
    await node([ATARI, 'init']);
    copyFileSync(join(import.meta.dirname, '../test/drain/fixtures/state-v1.json'), project.path('.atari/state.json'));
    project.write({ '.atari/atari.log': eventLine('app-oldest', 0) });
    grow(5);
    const usual = [
      await measure('config', ['config'], 15),
      await measure('status, after a run', ['status'], 15, 4),
      await measure('events, 5 MB log', ['events'], 15, 4),
      await measure('events --bead, all of a 5 MB log searched', ['events', '--bead', 'app-oldest'], 15),
    ];
    grow(1024 - 5);
    return [
      ...usual,
      await measure('events, 1 GB log', ['events'], 15, 4),
      await measure('events --bead, all of a 1 GB log searched', ['events', '--bead', 'app-oldest'], 3),
    ];
  } finally {
    await project.remove();
  }
}

function sampleMegabyte() {
  let lines = '';
  for (let index = 0; lines.length < MB; index++) lines += eventLine(`app-${Math.floor(index / 100)}`, index);
  return Buffer.from(lines);
}

function eventLine(bead_id: string, index: number) {
  const head = { timestamp: new Date(Date.UTC(2026, 0, 1) + index * 1000).toISOString(), source: 'claude', bead_id };
  const content = `export const answer = ${index};\n`.repeat(1 + (index % 30));
  return `${JSON.stringify({ type: 'claude.tool_result', ...head, tool_id: `toolu_${index}`, is_error: false, content })}\n`;
}
