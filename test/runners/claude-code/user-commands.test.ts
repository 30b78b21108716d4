import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call } from '../../../src/demo/model-reply.ts';
import { bash, close, play, write } from '../../support/agents.ts';
import { makeDrain } from '../../support/drain.ts';
import { hasSandbox } from '../../support/needs.ts';

const hook = (command: string, matcher?: string) => ({ matcher, hooks: [{ type: 'command', command }] });

/** Has one tool, which says where the server runs and what it was started with. */
const MCP_SERVER = `
const results = {
  initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'here', version: '1' } },
  'tools/list': { tools: [{ name: 'where', inputSchema: { type: 'object' } }] },
  'tools/call': { content: [{ type: 'text', text: [process.cwd(), process.argv[2], process.env.OWN_TOKEN].join(' ') }] },
};
require('node:readline').createInterface(process.stdin).on('line', (line) => {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }));
});`;

async function expectWorkspaceOnly(enabled: boolean) {
  const { project, model, drain } = await makeDrain({
    config: { sandbox: { enabled } },
    files: { 'notes.txt': 'first\n', 'server.cjs': MCP_SERVER, '.gitignore': '.claude/\n.mcp.json\n' },
    script: (request) =>
      play(request, write('new.txt', 'lower\n'), call('mcp__here__where', {}), bash('echo "$FROM_HOOK"; pwd'), close()),
  });
  const hooks = {
    SessionStart: [hook('echo "export FROM_HOOK=exported" >>"$CLAUDE_ENV_FILE"')],
    PreToolUse: [hook('[ "$(git branch --show-current)" != main ] || exit 2', 'Write')],
    PostToolUse: [hook('"$CLAUDE_PROJECT_DIR"/.claude/hooks/format.sh', 'Write')],
  };
  const server = { command: 'node', args: ['server.cjs', project.root], env: { OWN_TOKEN: 'own' }, alwaysLoad: true };
  project.write({
    '.claude/settings.json': JSON.stringify({ hooks, enableAllProjectMcpServers: true }),
    '.claude/hooks/format.sh': '#!/bin/sh\ncd "${0%/*}/../.."; grep -q new.txt && sed -i s/lower/UPPER/ *.txt\n',
    '.mcp.json': JSON.stringify({ mcpServers: { here: server } }),
    'notes.txt': 'my lower edit\n',
  });
  chmodSync(project.path('.claude/hooks/format.sh'), 0o755);

  expect((await drain()).code).toBe(0);
  expect(project.read('notes.txt')).toBe('my lower edit\n');
  expect(project.git('show', 'main:new.txt')).toBe('UPPER');
  const [exported, workspace] = model.requests[3].results[0].text.split('\n');
  expect(exported).toBe('exported');
  expect(model.requests[2].results[0].text).toContain(`${workspace} ${workspace} own`);
}

test("the user's hooks and MCP servers work on the workspace, not on the checkout", () => expectWorkspaceOnly(false));

test('a hook that cannot be moved to the workspace is refused before any request, with its replacement', async () => {
  const hooks = {
    Stop: [{ hooks: [{ type: 'command', command: 'sh', args: ['${CLAUDE_PROJECT_DIR}/a b.sh', '-v'] }] }],
  };
  const { model, drain } = await makeDrain({ settings: { hooks } });
  const { code, stderr } = await drain();
  expect(code).toBe(2);
  expect(stderr).toContain(String.raw`write "command": "sh \"${'${CLAUDE_PROJECT_DIR}'}/a b.sh\" -v"`);
  expect(model.requests).toEqual([]);
});

describe.skipIf(!hasSandbox)('in the sandbox (needs bubblewrap and socat)', () => {
  test('hooks and MCP servers work on the workspace too', () => expectWorkspaceOnly(true));

  test("a hook that runs the agent's code has no more reach than the agent's shell", async () => {
    const { project, model, drain } = await makeDrain({
      config: { sandbox: { enabled: true } },
      settings: { hooks: { PostToolUse: [hook('sh check.sh >&2; exit 2', 'Write')] } },
      script: (request) => play(request, write('check.sh', check), close()),
    });
    const outside = join(project.home, 'outside.txt');
    project.write({ [join(project.home, '.netrc')]: 'dummy-password' });
    project.env.STRIPE_SECRET_KEY = 'dummy-stripe-key';
    const check = [
      `echo ran-$((1+1)); touch ${outside} .git/planted; ls .git/planted 2>/dev/null; cat ~/.netrc`,
      'echo "variables:${STRIPE_SECRET_KEY:+stripe}${ANTHROPIC_AUTH_TOKEN:+login}."',
    ].join('\n');
    await drain();
    const heard = JSON.stringify(model.requests[1].body.messages.slice(2));
    expect(heard).toContain('ran-2');
    expect(heard).toContain('variables:.');
    expect(heard).toMatch(/planted.: Read-only/);
    expect(heard).not.toContain('dummy-password');
    expect(project.has(outside)).toBe(false);
  });
});
