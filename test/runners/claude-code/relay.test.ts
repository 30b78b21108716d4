import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { startScriptedModel } from '../../../src/demo/scripted-model.ts';
import { Relay } from '../../../src/runners/claude-code/relay.ts';

test('the relay counts a compressed request, passes other paths on, and serves no closed route', async () => {
  const model = await startScriptedModel(() => ({ text: 'Hello.' }));
  const relay = await Relay.start(`${model.url}/gateway/`);
  onTestFinished(() => (relay.close(), model.close()));
  const ends = [];
  const route = relay.route({ admit: async () => (end) => void ends.push(end), secrets: () => undefined });
  const body = gzipSync(JSON.stringify({ model: 'some-model', messages: [{ role: 'user', content: 'Hi.' }] }));
  const post = (path) => fetch(route.url + path, { method: 'POST', body, headers: { 'content-encoding': 'gzip' } });

  expect(await (await post('/v1/messages?beta=true')).json()).toMatchObject({ content: [{ text: 'Hello.' }] });
  expect(await (await post('/v1/messages/count_tokens')).json()).toHaveProperty('input_tokens');
  expect(ends).toMatchObject([{ usage: { model: 'some-model', tokens: { input: 1000, output: 100 } } }]);
  route.close();
  expect((await post('/v1/messages')).status).toBe(400);
  expect(model.requests).toHaveLength(1);
});
