import { describe } from 'vitest';
import { call } from '../../../src/demo/model-reply.ts';
import { useCodex } from '../../support/codex.ts';
import { serveApi } from '../api/servers.ts';
import { sessionContract } from '../contract.ts';

describe('Codex as a coder', () => {
  sessionContract({
    agent: 'codex',
    profile: { kind: 'coder', agent: 'codex', instructions: 'Do the work.', extraArgs: [] },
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
