import { describe } from 'vitest';
import { call } from '../../../src/demo/model-reply.ts';
import { sessionContract } from '../contract.ts';
import { serveApi } from './servers.ts';

// The Messages API and the promises about readers are in ../contract.test.ts.
describe.each(['openai-responses', 'openai-chat', 'google'] as const)('the api runner on %s', (api) => {
  sessionContract({
    agent: 'api',
    profile: { kind: 'reader', systemPrompt: 'Review the code.', tools: ['Read'], provider: 'scripted' },
    model: { name: 'gpt-5.5', replyUsd: 0.008 },
    serve: async (project, script) => {
      const server = await serveApi(api, script);
      const providers = { scripted: { api, base_url: server.url } };
      project.write({ [`${project.home}/.config/atari/config.yaml`]: JSON.stringify({ providers }) });
      return server;
    },
    showReadme: () => ({ reply: call('Read', { file_path: 'README.md' }), tool: 'Read' }),
    callOwnTool: (name, input) => call(`mcp__atari__${name}`, input),
  });
});
