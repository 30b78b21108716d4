import { expect, test } from 'vitest';
import { makeProject } from '../support/fixtures.ts';
import { hasSandbox } from '../support/needs.ts';
import { runScript } from '../support/script.ts';

test.skipIf(!hasSandbox)('a signal while the proxy starts leaves nothing running (needs bubblewrap and socat)', () => {
  const script = `import { closeProxy, useProxy } from ${JSON.stringify(new URL('../../src/sandbox/proxy.ts', import.meta.url).href)};
    process.on('SIGTERM', () => {});
    const signals = setInterval(() => process.kill(process.pid, 'SIGTERM'), 1);
    await useProxy([]);
    clearInterval(signals);
    await closeProxy();
    console.log(process.listenerCount('SIGINT'), process.listenerCount('SIGTERM'));`;
  const run = runScript(makeProject(), script);
  expect(run).toMatchObject({ status: 0, stdout: '0 1\n', stderr: '' });
});
