// Runs the sessions in its argument one after another, as a coordinator would, and prints what came of each.
import { loadConfig } from '../../src/config/load.ts';
import { openLogins } from '../../src/runners/providers.ts';
import { Runners } from '../../src/runners/runners.ts';
import { projectAccess } from '../../src/sandbox/access.ts';
import { closeSandbox } from '../../src/sandbox/command.ts';

const { folder, specs, allowedSpends = Infinity, steer, cancelOn, failBookings } = JSON.parse(process.argv[2]);
const { config } = loadConfig({ cwd: folder, env: process.env });
const logins = openLogins(config.providers, { env: process.env, cwd: process.cwd(), allowApiKey: false });
const runners = new Runners({ ...logins, prices: config.prices });
const access = () =>
  projectAccess({ sandbox: { ...config.sandbox, enabled: false }, repo: folder, tree: folder, cache: folder });

const runs = [];
for (const spec of specs) {
  if (spec.resume?.sessionId === 'previous') spec.resume.sessionId = runs.at(-1).outcome.sessionId;
  const run = { events: [], requests: [], spent: 0, outcome: undefined };
  const stop = new AbortController();
  let spends = 0;
  const ask = async (request) => {
    run.requests.push(request);
    if (request.type === 'answer') return { ok: request.value.ok === true, text: 'not ok' };
    if (request.type !== 'spend') return { ok: true, text: 'The coordinator took note.' };
    if (failBookings) throw new Error('The disk is full.');
    run.spent += request.usd;
    if (request.usd > 0) spends++;
    return { ok: spends <= allowedSpends, text: (request.usd > 0 && steer?.[spends]) || '' };
  };
  const onEvent = (event) => {
    run.events.push(event);
    if (event.type === cancelOn) stop.abort();
  };
  const project = spec.profile.kind === 'coder' && {
    ...access(),
    configRoot: folder,
    commandTimeoutMs: 60_000,
  };
  const session = await runners.open(spec, { cwd: folder, ...(project && { project }) });
  const { outcome, gone } = await session.run({ signal: stop.signal, onEvent, ask });
  await gone;
  runs.push({ ...run, outcome });
}
await runners.close();
await closeSandbox();
console.log(JSON.stringify(runs));
