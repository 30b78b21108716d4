import { onTestFinished } from 'vitest';
import { ApiRunner } from '../../../src/runners/api/runner.ts';
import { makeProject } from '../../support/fixtures.ts';
import { type ApiName, serveApi, type WireScript } from './servers.ts';

const MODELS = {
  anthropic: 'claude-sonnet-4-6',
  'openai-responses': 'gpt-5.5',
  'openai-chat': 'local-coder',
  google: 'gemini-3.5-flash',
};

/** The api runner in this process, with a dummy key, against a scripted server. */
export async function startRunner(api: ApiName, script: WireScript, provider: object = {}) {
  const project = makeProject({ git: false, files: { 'a.txt': 'first file\n', 'b.txt': 'second file\n' } });
  const { url, requests } = await serveApi(api, script);
  const login = { name: 'scripted', key: 'dummy-key-1234', source: 'the test', headers: {}, env: {}, retries: 2 };
  const runner = new ApiRunner({ ...login, api, baseUrl: url, ...provider });
  onTestFinished(() => runner.close());
  const profile = { kind: 'reader', systemPrompt: 'Review.', tools: ['Read', 'Grep'], permissionMode: 'default' };
  const run = async (fields: object = {}, ask = (_request: any) => true) => {
    const spec: any = { profile, prompt: 'Go.', model: MODELS[api], idleTimeoutMs: 60_000, maxTurns: 20, ...fields };
    const events: any[] = [];
    const session = await runner.open(spec, { cwd: project.root });
    const { outcome } = await session.run({
      signal: new AbortController().signal,
      onEvent: (event) => events.push(event),
      ask: async (request) => ({ ok: ask(request), text: '' }),
    });
    return { ...outcome, events };
  };
  return { project, requests, run };
}
