import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { makeProject } from '../support/fixtures.ts';
import { hasSandbox } from '../support/needs.ts';

test.skipIf(!hasSandbox)('a signal while the proxy starts leaves nothing running (needs bubblewrap and socat)', () => {
  const script = `import { closeProxy, useProxy } from ${JSON.stringify(new URL('../../src/sandbox/proxy.ts', import.meta.url).href)};
    process.on('SIGTERM', () => {});
    const signals = setInterval(() => process.kill(process.pid, 'SIGTERM'), 1);
    await useProxy([]);
    clearInterval(signals);
    await closeProxy();
    console.log(process.listenerCount('SIGINT'), process.listenerCount('SIGTERM'));`;
  const options = { env: makeProject().env, encoding: 'utf8', timeout: 60_000, killSignal: 'SIGKILL' } as const;
  const run = spawnSync(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script], options);
  expect(run).toMatchObject({ status: 0, stdout: '0 1\n', stderr: '' });
});
