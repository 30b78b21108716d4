// Runs the sessions in its argument one after another, and prints what came of each.
import { resolveLogin } from '../../src/runners/login.ts';
import { LocalExecutor } from '../../src/jobs/local-executor.ts';

const { folder, specs, allowedSpends } = JSON.parse(process.argv[2]);
const executor = new LocalExecutor({
  login: () => resolveLogin({ env: process.env, cwd: process.cwd(), allowApiKey: false }),
  prices: {},
});
const runs = [];
for (const session of specs) {
  if (session.resume?.sessionId === 'previous') session.resume.sessionId = runs.at(-1).outcome.sessionId;
  const run = { events: [], spent: 0, outcome: undefined };
  let spends = 0;
  const ask = async (request) => {
    if (request.type === 'answer') return { ok: request.value.ok === true, text: 'not ok' };
    run.spent += request.usd;
    return { ok: spends++ < allowedSpends, text: '' };
  };
  const link = { signal: new AbortController().signal, onEvent: (event) => run.events.push(event), ask };
  run.outcome = await executor.runSession(
    { kind: 'session', id: 'job', place: { kind: 'snapshot', folder }, session },
    link,
  );
  runs.push(run);
}
await executor.close();
console.log(JSON.stringify(runs));
