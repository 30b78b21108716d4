// The same drain and the same audit, on this machine and through Redis on two workers, at equal total concurrency.
// The workers run on this machine too, so their overhead counts against them. They are up before the clock starts.
import { SAMPLE_FILES } from '../src/demo/audit/sample.ts';
import { sampleScript } from '../src/demo/audit/script.ts';
import { type Script, startScriptedModel } from '../src/demo/scripted-model.ts';
import { diligent } from '../test/support/agents.ts';
import { Project } from '../test/support/project.ts';
import { Cluster, hasRedis } from '../test/support/redis.ts';
import { type Measure, median, timed } from './measure.ts';

const CONCURRENCY = 4;
const BEADS = 12;
const ROUNDS = 3;
const REPLY_MS = 1000;

const drain = {
  name: `drain of ${BEADS} beads`,
  args: ['start', '--until-empty', '--workers', String(CONCURRENCY)],
  script: diligent,
};
const audit = {
  name: 'audit of the sample project',
  args: ['audit', 'run', '--max-concurrency', String(CONCURRENCY)],
  script: sampleScript,
};

export default async function (): Promise<Measure[]> {
  if (!hasRedis) {
    console.log('  skipped: needs redis-server');
    return [];
  }
  return [
    { ...(await compare(drain, REPLY_MS, ROUNDS)), atMost: 1.15 },
    { ...(await compare(audit, REPLY_MS, ROUNDS)), atMost: 1.15 },
    await compare(drain, 0, 1),
  ];
}

async function compare({ name, args, script }: typeof audit, delayMs: number, rounds: number): Promise<Measure> {
  const slowed: Script = (request) => ({ ...script(request), delayMs });
  const [local, remote]: number[][] = [[], []];
  for (let round = 0; round < rounds; round++) {
    local.push(await timeRun(args, slowed, false));
    remote.push(await timeRun(args, slowed, true));
  }
  const baseline = { name: 'local', value: median(local) / 1000 };
  return { name: `remote ${name}, ${delayMs} ms a reply`, value: median(remote) / 1000, unit: 's', baseline };
}

async function timeRun(args: string[], script: Script, remote: boolean) {
  const project = new Project({ files: SAMPLE_FILES });
  const model = await startScriptedModel(script);
  const cluster = new Cluster(project);
  try {
    project.useModel(model);
    if (args[0] === 'start') {
      project.setBeads(Array.from({ length: BEADS }, (_, index) => ({ id: `b-${index}` })));
      project.configure({ sandbox: { enabled: false }, workspace: { setup: [] }, verify: { commands: ['true'] } });
    }
    if (remote) {
      await cluster.open();
      await Promise.all(['a', 'b'].map((name) => cluster.worker(name, { concurrency: CONCURRENCY / 2 })));
    }
    return await timed(async () => {
      const { code, stderr } = await project.run(args);
      if (code !== 0) throw new Error(`atari ${args.join(' ')} exited with ${code}: ${stderr}`);
    });
  } finally {
    await cluster.close();
    await project.remove();
    await model.close();
  }
}
