import { readdirSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { bash, beadOf, close, play, silence, write } from '../support/agents.ts';
import { makeDrain } from '../support/drain.ts';
import { hasSandbox } from '../support/needs.ts';
import { until } from '../support/project.ts';

const running = (command) => (request) => play(request, bash(command), close());

test('a gate sees the committed tree and what set-up made, and nothing else that an agent or a gate left', async () => {
  const gate = 'test ! -e ignored && test "$(cat deps/lib)" = original && touch ignored';
  const { drain, events } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }],
    files: { '.gitignore': 'ignored\ndeps/\n' },
    config: {
      workspace: { setup: ['mkdir deps; echo original >deps/lib'] },
      verify: { commands: [gate] },
    },
    script: (request) => running(`touch ignored ${beadOf(request)}.txt; echo patched >deps/lib`)(request),
  });
  expect((await drain()).code).toBe(0);
  expect(events('gate.end').map(({ passed }) => passed)).toEqual([true, true, true]);
});

test('a gate that hangs is stopped at verify.timeout', async () => {
  const { drain, comments } = await makeDrain({
    config: { verify: { commands: ['! test -e a-1.txt || sleep 600'], timeout: '3s', repair_attempts: 0 } },
  });
  expect((await drain()).code).toBe(5);
  expect(comments('a-1')).toContain('verify.timeout');
});

test.for([
  ['commits on another branch', 'git switch -qc other; echo work >work.txt; git add -A; git commit -qm Work'],
  ['commits and checks out main', 'echo work >work.txt; git add -A; git commit -qm Work; git switch -q main'],
  ['leaves a lock', 'echo work >work.txt; touch .git/index.lock'],
  ['deletes its repository', 'echo work >work.txt; rm -rf .git'],
  ['hides its file from git', 'echo work >work.txt; mkdir -p .git/info; echo work.txt >>.git/info/exclude'],
  ['leaves an empty repository inside', 'echo work >work.txt; git init -q inner; echo inner >inner/file'],
])('the work of an agent that %s lands', async ([, command]) => {
  const { project, drain } = await makeDrain({
    files: { 'README.md': '', 'agent.sh': command },
    script: running('sh agent.sh'),
  });
  expect((await drain()).code).toBe(0);
  expect(project.read('work.txt')).toBe('work\n');
});

test('work that an interrupted agent had stashed is kept', async () => {
  const { project, model } = await makeDrain({
    script: (request) => play(request, bash('echo work >README.md; git stash -q'), silence),
  });
  project.start(['start']);
  await until(() => model.requests.length === 2);
  await project.run(['stop', '--force']);
  expect(project.git('show', 'atari/a-1:README.md')).toBe('work');
});

test('the workspaces of a project that is gone are removed', async () => {
  const gone = await makeDrain();
  await gone.drain();
  rmSync(gone.project.root, { recursive: true });
  const { project } = await makeDrain({ name: 'other' });
  await project.run(['start', '--until-empty'], { env: { HOME: gone.project.home } });
  expect(readdirSync(`${gone.project.home}/.local/state/atari/workspaces`)).toEqual([expect.stringMatching(/^other-/)]);
});

describe.skipIf(!hasSandbox)('in the sandbox (needs bubblewrap and socat)', () => {
  const sandbox = { enabled: true };

  test('submodules and workspace.copy come along, less any login, and do not land', async () => {
    const check = 'grep -q library lib/file && grep -q PORT .env && ! grep -q dummy .env && test -e "certs/dev key"';
    const { project, model, drain } = await makeDrain({
      files: { '.gitignore': '.env\n' },
      config: { sandbox, workspace: { copy: ['.env', 'cert*'] }, verify: { commands: [check] } },
      script: running(`${check} && ! touch lib/new && touch work.txt`),
    });
    const library = `${project.top}/library`;
    project.write({
      [`${library}/file`]: 'library',
      '.env': 'PORT=1\nexport ANTHROPIC_API_KEY=dummy-api-key\n',
      'certs/dev key': '',
    });
    project.git('init', '-q', library);
    project.git('-C', library, 'add', 'file');
    project.git('-C', library, '-c', 'user.name=a', '-c', 'user.email=a@example.invalid', 'commit', '-qm', 'Start');
    project.git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', library, 'lib');
    project.git('commit', '-qm', 'Add the library');
    rmSync(library, { recursive: true });
    const { code, stderr } = await drain();
    expect(model.requests[1]?.results, stderr).toMatchObject([{ isError: false }]);
    expect(code).toBe(0);
    expect(project.git('show', '--name-only', '--format=')).toBe('work.txt');
  });

  test("the user's instructions, skills, MCP servers, deny rules and extra arguments apply", async () => {
    const server = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, method, params } = JSON.parse(line);
      const result = {
        initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
        'tools/list': { tools: [{ name: 'ping', inputSchema: { type: 'object' } }] },
        'tools/call': { content: [{ type: 'text', text: 'pong' }] },
      }[method];
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: result ?? {} }));
    });`;
    const { project, model, drain } = await makeDrain({
      config: {
        sandbox,
        claude: { extra_args: ['--model', 'claude-sonnet-4-6', '--settings', '{"env":{"FROM_FLAG":"flag-value"}}'] },
      },
      settings: { permissions: { defaultMode: 'plan', deny: ['Bash(rm:*)'] } },
      script: (request) => {
        const uses = [
          call('Skill', { skill: 'tidy' }),
          call('mcp__shared__ping', {}),
          call('mcp__mine__ping', {}),
          bash('echo $FROM_FLAG'),
          bash('rm README.md'),
        ];
        return [...uses, write('.vscode/settings.json'), close()][request.turn] ?? { text: 'Done.' };
      },
    });
    const ping = { command: process.execPath, args: ['-e', server] };
    project.write({
      'CLAUDE.local.md': 'local-instruction',
      '.claude/rules/style.md': 'rule-instruction',
      '.claude/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies.\n---\nskill-instruction',
      '.mcp.json': JSON.stringify({ mcpServers: { shared: ping } }),
      [`${project.home}/.claude.json`]: JSON.stringify({
        projects: { [project.root]: { mcpServers: { mine: ping } } },
      }),
    });
    const { code, stderr } = await drain();
    const last = JSON.stringify(model.requests.at(-1).body);
    for (const text of ['local-instruction', 'rule-instruction', 'skill-instruction', 'flag-value'])
      expect(last).toContain(text);
    expect(model.requests.slice(2, 4).map(({ results }) => results[0].text.slice(0, 4))).toEqual(['pong', 'pong']);
    expect(model.requests[0].model).toBe('claude-sonnet-4-6');
    expect(stderr).toMatch(/Bash was denied \(rm README.md\).*permissions\.deny/);
    expect(code).toBe(0);
    expect(project.git('ls-files')).toBe('.vscode/settings.json\nREADME.md');
  });
});

test.each([undefined, true])("Claude Code's git instructions with includeGitInstructions: %s", async (wanted) => {
  const { model, drain } = await makeDrain({ settings: { includeGitInstructions: wanted } });
  await drain();
  expect(JSON.stringify(model.requests[0].body).match(/Recent commits:\\n[0-9a-f]{7,} /) !== null).toBe(
    wanted === true,
  );
});
