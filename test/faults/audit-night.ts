// Audits the demo's application under faults, resuming until the run is complete.
import { cpSync, existsSync, mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { StageTask } from '../../src/audit/pipeline/stage-task.ts';
import { Store } from '../../src/audit/store/store.ts';
import { sampleScript } from '../../src/demo/audit/script.ts';
import type { Night } from './night.ts';

const RUN = 'night';
const MAX_RUNS = 10;

export async function auditNight(night: Night) {
  const { project, plan } = night;
  const folder = join(project.home, '.local/state/atari/audit');
  const stored = new Map<string, StageTask>();
  const answered = new Map<string, string>();
  await night.useScript((request) => {
    const question = request.prompts[0] ?? '';
    night.check(!answered.has(question), `${answered.get(question)} is asked again`);
    return sampleScript(request);
  });
  let tasks: StageTask[] | undefined;
  for (let runs = 1, done = false; !done; runs++) {
    if (runs > MAX_RUNS) throw new Error(`The audit is not complete after ${MAX_RUNS} runs.`);
    const args = ['audit', 'run', '--run-id', RUN, '--max-concurrency', String(plan.workers)];
    const { code, signalled } = await night.run([...args, ...(tasks ? ['--resume'] : [])]);
    if (!signalled) await night.calm();
    tasks = readWorks(night, folder);
    for (const [id, before] of stored) {
      const same = JSON.stringify(tasks?.find((task) => task.id === id)) === JSON.stringify(before);
      night.check(same, `the stored answer of ${id} is lost, or was paid for again`);
    }
    for (const task of tasks?.filter(({ state }) => state === 'done') ?? []) {
      stored.set(task.id, task);
      const transcript = project.lines(join(folder, 'runs', RUN, 'transcripts', `${task.id}.${task.attempt}.jsonl`));
      answered.set(transcript.find(({ type }) => type === 'prompt')?.text, task.id);
    }
    const excused = night.suffered('kill-agent', 'api-error', 'cut-stream', 'full-home');
    night.check(signalled || code === 0 || excused, `exit ${code} for no good reason`);
    done = code === 0;
  }
  await night.checkNoProcessIsLeft();
  await checkReport(night, tasks ?? []);
  night.check(!existsSync(join(folder, 'runs', RUN, 'snapshot')), 'the snapshot is left');
  night.check(project.git('status', '--porcelain', '--ignored') === '', 'the checkout is changed');
}

/** From a copy, so that it is atari that has to recover the store. Undefined until the run is recorded. */
function readWorks({ project }: Night, folder: string) {
  const copy = mkdtempSync(join(project.top, 'store-'));
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => /^audit\.db(-wal)?$/.test(name)) : [];
  for (const name of files) cpSync(join(folder, name), join(copy, name));
  const store = Store.existing(copy);
  const run = store?.run(RUN);
  return run && store?.load(run).tasks.all;
}

async function checkReport(night: Night, tasks: StageTask[]) {
  const { stdout } = await night.project.run(['audit', 'report', '--format', 'json']);
  const { complete, findings, dismissed, unverified, cost_usd: usd } = JSON.parse(stdout);
  const classes = (entries: any[]) => entries.flatMap(({ cwe, variants = [] }) => [cwe, ...variants.map(() => cwe)]);
  const found = [findings, dismissed, unverified].map((entries) => classes(entries).toSorted().join(' ')).join(' / ');
  night.check(complete, 'exit 0, and the report is not complete');
  night.check(found === 'CWE-22 CWE-22 / CWE-78 CWE-79 / ', `reported / dismissed / unverified are ${found}`);
  const booked = tasks.reduce((sum, { costUsd }) => sum + costUsd, 0);
  night.check(booked > 0 && Math.abs(usd - booked) < 1e-4, `the report gives ${usd} of ${booked} dollars`);
}
