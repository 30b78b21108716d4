import { describe } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { useScript } from '../support/fixtures.ts';
import { readerContract, type Subject, sessionContract } from './contract.ts';

const onMessagesApi: Omit<Subject, 'agent' | 'profile'> = {
  model: { name: 'claude-sonnet-4-6', replyUsd: 0.0045 },
  serve: useScript,
  showReadme: (project) => ({ reply: call('Read', { file_path: project.path('README.md') }), tool: 'Read' }),
  callOwnTool: (name, input) => call(`mcp__atari__${name}`, input),
};
const reader = {
  kind: 'reader',
  systemPrompt: 'Review the code.',
  tools: ['Read', 'Grep', 'Glob'],
  permissionMode: 'acceptEdits',
} as const;
const coder = { kind: 'coder', instructions: 'Do the work.', extraArgs: [] } as const;

describe('Claude Code as a coder', () => {
  sessionContract({ ...onMessagesApi, agent: 'claude', profile: coder });
});

// With a proxy for other hosts, its requests do not pass our relay, and its own messages are what is counted.
describe('Claude Code as a reader, with a proxy set', () => {
  const subject: Subject = {
    ...onMessagesApi,
    agent: 'claude',
    profile: { ...reader, runner: 'claude-code' },
    hidesHeaders: true,
    serve: async (project, script) => {
      const model = await useScript(project, script);
      Object.assign(project.env, { HTTPS_PROXY: model.url, NO_PROXY: '127.0.0.1' });
      return model;
    },
  };
  sessionContract(subject);
  readerContract(subject);
});

describe('the api runner', () => {
  const subject = { ...onMessagesApi, agent: 'api', profile: { ...reader, runner: 'api' } };
  sessionContract(subject);
  readerContract(subject);
});
