import { describe, expect, test } from 'vitest';
import { call } from '../../../src/demo/model-reply.ts';
import { useCodex } from '../../support/codex.ts';
import { makeProject } from '../../support/fixtures.ts';
import { serveApi } from '../api/servers.ts';
import { sessionContract } from '../contract.ts';
import { runSessions } from '../run-sessions.ts';

const profile = { kind: 'coder', agent: 'codex', instructions: 'Do the work.', extraArgs: [] } as const;

test('a model that calls tools from code is held to the budget, and by one more request when it is resumed', async () => {
  const project = makeProject();
  const code = `await tools.apply_patch('*** Begin Patch\\n*** Add File: new.txt\\n+text\\n*** End Patch');
    text(await tools.take_note({})); text(await tools.exec_command({ cmd: 'cat new.txt' }));`;
  const { url, requests } = await serveApi('openai-responses', () => ({ ...call('exec', code), delayMs: 500 }));
  useCodex(project, url);
  const tools = [{ name: 'take_note', description: 'Takes a note.', inputSchema: { type: 'object' } }];
  const session = { profile, model: 'gpt-6.2-sol', resumable: true, tools };
  const resume = { sessionId: 'previous', prompt: 'Once more.' };
  const runs = await runSessions(project, [session, { ...session, resume }], { allowedSpends: 1 });
  expect(runs.map(({ outcome }) => outcome)).toMatchObject(Array(2).fill({ end: { kind: 'budget' }, turns: 2 }));
  const used = runs[0].events.filter(({ type }) => type === 'tool_use').map(({ tool }) => tool);
  expect(used.slice(0, 3)).toEqual(['Edit', 'take_note', 'Bash']);
  const resumed = requests.filter(({ body }) => JSON.stringify(body).includes('Once more.'));
  expect(requests.length - resumed.length).toBe(2);
  expect(resumed.length).toBeLessThanOrEqual(3);
});

describe('Codex as a coder', () => {
  sessionContract({
    agent: 'codex',
    profile,
    model: { name: 'gpt-5.5', replyUsd: 0.008 },
    hidesHeaders: true,
    serve: async (project, script) => {
      const server = await serveApi('openai-responses', script);
      useCodex(project, server.url);
      return server;
    },
    showReadme: () => ({ reply: call('exec_command', { cmd: 'cat README.md' }), tool: 'Bash' }),
    callOwnTool: call,
  });
});
