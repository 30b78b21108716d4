// Starts plain SDK sessions with the options of a drain session, one after another, and prints when each was asked for.
import { query } from '@anthropic-ai/claude-agent-sdk';
import { callbackOptions } from '../../src/runners/claude-code/callbacks.ts';
import { resolveLogin } from '../../src/runners/login.ts';
import { buildOptions } from '../../src/runners/claude-code/options.ts';
import { planLaunch } from '../../src/runners/claude-code/runner.ts';
import { loadConfig } from '../../src/config/load.ts';
import { coderSession } from '../../src/drain/agent/coder-session.ts';
import { projectAccess } from '../../src/sandbox/access.ts';
import { openScope } from '../../src/sandbox/scope.ts';

const [clone = '', count] = process.argv.slice(2);
const { root, config } = loadConfig({ cwd: process.cwd(), env: process.env });
const login = await resolveLogin({ env: process.env, cwd: root, allowApiKey: false });
const site = {
  cwd: clone,
  project: {
    configRoot: root,
    ...projectAccess({ sandbox: config.sandbox, repo: root, tree: clone, cache: clone }),
    commandTimeoutMs: config.verify.timeout,
  },
};
const launch = await planLaunch({ ...coderSession(config), prompt: '' }, site, login);
for (let index = 0; index < Number(count); index++) {
  const scope = openScope();
  const session = { mayContinue: async () => true };
  const options = { ...buildOptions(launch, scope), ...callbackOptions(launch, scope, () => session as never) };
  console.log(performance.timeOrigin + performance.now());
  for await (const message of query({ prompt: 'Say hello.', options })) if (message.type === 'result') break;
  await scope.close();
}
