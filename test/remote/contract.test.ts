// What every executor does, wherever it runs its jobs.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import type { Script } from '../../src/demo/scripted-model.ts';
import { bash, play, silence, write } from '../support/agents.ts';
import { hasSandbox } from '../support/needs.ts';
import { until } from '../support/project.ts';
import { hasRedis } from '../support/redis.ts';
import { makeJobs, NO_SANDBOX, startCoordinator, useCluster } from './harness.ts';

describe('the local executor', () => contract(false));
describe.skipIf(!hasRedis)('the remote executor (needs redis-server)', () => contract(true));

function contract(remote: boolean) {
  async function open(script: Script = () => ({ text: 'Done.' }), projectOptions?) {
    const jobs = await makeJobs(script, projectOptions);
    const cluster = remote ? await useCluster(jobs.project) : undefined;
    const [executor, worker] = await Promise.all([
      startCoordinator(jobs.project, { env: remote ? { ANTHROPIC_AUTH_TOKEN: undefined } : {} }),
      cluster?.worker('one', { concurrency: 3 }),
    ]);
    return { ...jobs, executor, cluster, home: worker?.home ?? jobs.project.home };
  }

  test('a session reports in order, gets its replies, and leaves its work on its branch', async () => {
    const { project, model, coder, executor, cluster } = await open((request) =>
      play(request, write('new.txt', 'né\n'), call('mcp__atari__note', { text: '\u2028😀' }), bash('br show a-1')),
    );
    const id = 'any: id/ with {odd} *characters* \n😀';
    const run = executor.start(coder(id), ({ type }) => ({
      ok: true,
      text: type === 'spend' ? '' : `reply to ${type}`,
    }));
    const outcome = await run.outcome;
    expect(outcome).toMatchObject({ end: { kind: 'finished', text: 'Done.' }, turns: 4, denials: [] });
    expect(outcome.commit).toBe(project.git('rev-parse', 'atari/work'));
    expect(project.git('show', 'atari/work:new.txt')).toBe('né');
    expect(project.git('log', '-1', '--format=%an', 'atari/work')).toBe('Test User');
    const turn = ['reply', 'tool_use', 'tool_result'];
    expect(run.events.map(({ type }) => type)).toEqual(['started', ...turn, ...turn, ...turn, 'reply', 'text']);
    expect(run.asked('tool')).toEqual([{ type: 'tool', name: 'note', input: { text: '\u2028😀' } }]);
    expect(run.asked('shim')).toEqual([{ type: 'shim', args: ['show', 'a-1'] }]);
    expect(model.requests[2].results[0].text).toContain('reply to tool');
    expect(model.requests[3].results[0].text).toContain('reply to shim');
    expect(run.spent()).toBeGreaterThan(0);
    expect(outcome.costUsd).toBeCloseTo(run.spent(), 8);
    await executor.forget(id);
    await executor.close();
    expect(cluster?.refs() ?? []).toEqual([]);
    expect(project.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/atari/work\nrefs/heads/main');
  });

  test('a session can be resumed, and one that changes nothing makes no branch', async () => {
    const { project, model, coder, executor } = await open();
    const first = await executor.run(coder('first'));
    expect(first.commit).toBe(project.git('rev-parse', 'main'));
    expect(project.git('branch', '--list', 'atari/*')).toBe('');
    await executor.run(coder('second', { resume: { sessionId: first.sessionId, prompt: 'More.' } }));
    await executor.run(coder('third', { resume: { sessionId: crypto.randomUUID(), prompt: 'More.' } }));
    expect(model.requests.map(({ prompts }) => prompts)).toEqual([['Go.'], ['Go.', 'More.'], ['Go.']]);
  });

  test('an aborted session ends as cancelled, with its work and its cost', async () => {
    const { project, model, coder, executor } = await open((request) => play(request, write('half.txt'), silence));
    const run = executor.start(coder('job'));
    await until(() => model.requests.length === 2);
    await run.abort();
    const outcome = await run.outcome;
    expect(outcome).toMatchObject({ end: { kind: 'cancelled' }, turns: 1, sessionId: model.requests[0].sessionId });
    expect(outcome.commit).toBe(project.git('rev-parse', 'atari/work'));
    expect(project.git('show', 'atari/work:half.txt')).toBe('done');
    expect(outcome.costUsd).toBeGreaterThan(0);
  });

  test('commits that the user adds to the branch meanwhile get a branch of their own', async () => {
    const { project, coder, executor } = await open((request) => {
      if (request.step === 0) project.git('branch', 'atari/work', theirs);
      return play(request, write('new.txt'));
    });
    const theirs = project.git('commit-tree', '-p', 'main', '-m', 'By hand', 'main^{tree}');
    const { commit } = await executor.run(coder('job'));
    expect(project.git('rev-parse', 'atari/work')).toBe(commit);
    expect(project.git('branch', '--contains', theirs)).toContain('atari/work-replaced-');
  });

  test('a refused or failed booking stops a session before its next request', async () => {
    const { model, coder, executor } = await open(() => bash('true'));
    const refuse = ({ usd }) => ({ ok: usd === 0, text: '' });
    expect((await executor.run(coder('job'), refuse)).end).toEqual({ kind: 'budget' });
    expect(model.requests).toHaveLength(1);
    const { end } = await executor.run(coder('job'), () => Promise.reject(new Error('the disk is full')));
    expect(end.outage).toEqual({ cause: 'machine', message: expect.stringContaining('the disk is full') });
    expect(model.requests).toHaveLength(2);
  });

  test('a refused login is an outage', async () => {
    const { coder, executor } = await open(() => ({ error: { status: 401 } }));
    const { end } = await executor.run(coder('job'));
    expect(end.outage.cause).toBe('login');
    expect(end.outage.message).toMatch(remote ? /^On the worker one: The login was refused/ : /^The login was refused/);
  });

  test('a reader sees the exact folder, and its answer is checked by the coordinator', async () => {
    const { project, model, reader, executor, cluster } = await open((request) =>
      play(
        request,
        call('Read', { file_path: 'link.txt' }),
        call('StructuredOutput', { ok: false }),
        call('StructuredOutput', { ok: true }),
      ),
    );
    const folder = join(project.top, 'snapshot');
    project.write({ [`${folder}/.gitignore`]: '*\n', [`${folder}/deep/ignored.txt`]: 'the text\n' });
    symlinkSync('deep/ignored.txt', join(folder, 'link.txt'));
    const answer = { schema: { type: 'object', properties: { ok: { type: 'boolean' } } }, repairAttempts: 1 };
    const check = ({ type, value }) =>
      type === 'spend' ? { ok: true, text: '' } : { ok: value.ok, text: 'Look again.' };
    const outcome = await executor.run(reader('job', folder, { answer }), check);
    expect(outcome.end).toMatchObject({ kind: 'finished', answer: { ok: true } });
    expect(outcome.commit).toBeUndefined();
    expect(model.requests[1].results[0].text).toContain('the text');
    expect(model.requests[2].results[0].text).toContain('Look again.');
    await executor.close();
    expect(cluster?.refs() ?? []).toEqual([]);
  });

  test('commands run on their own commit, side by side, up to the first that fails', async () => {
    const { project, gate, executor } = await open();
    const old = gate('old', ['test ! -e later.txt']);
    project.commit('Later', { 'later.txt': 'later\n' });
    const setup = (command) => ({ setup: { commands: [command], timeoutMs: 60_000 } });
    const jobs = [
      old,
      gate('fails', ['cat made.txt', 'cat later.txt; exit 3', 'echo never'], setup('echo made > made.txt')),
      gate('broken', ['true'], setup('echo no tool; false')),
    ];
    expect(await Promise.all(jobs.map((job) => executor.run(job)))).toMatchObject([
      { kind: 'passed' },
      { kind: 'failed', stage: 'command', command: 'cat later.txt; exit 3', output: expect.stringContaining('later') },
      { kind: 'failed', stage: 'setup', command: 'echo no tool; false', output: expect.stringContaining('no tool') },
    ]);
    const slow = executor.start(gate('slow', [`touch ${project.top}/begun; sleep 600`]));
    await until(() => project.has(`${project.top}/begun`));
    await slow.abort();
    expect(await slow.outcome).toEqual({ kind: 'cancelled' });
  });

  test("a command's edits come back as a commit, made by the repository's own rules", async () => {
    const { project, gate, executor, cluster } = await open();
    project.git('config', 'core.autocrlf', 'input');
    const { edited } = await executor.run(gate('job', ["printf 'fixed\\r\\n' >README.md"]));
    expect(project.git('rev-parse', `${edited}^`)).toBe(project.git('rev-parse', 'main'));
    expect(project.git('cat-file', '-s', `${edited}:README.md`)).toBe('6');
    await executor.forget('job');
    await executor.close();
    expect(cluster?.refs() ?? []).toEqual([]);
  });

  test('a filter is applied, or else refused by name', async () => {
    const { project, gate, executor } = await open();
    project.git('config', 'filter.shout.smudge', 'tr a-z A-Z');
    project.commit('Filter', { '.gitattributes': '*.md filter=shout\n' });
    const refused = { outage: { cause: 'setup', message: expect.stringContaining('filter shout') } };
    expect(await executor.run(gate('job', ['grep -q SAMPLE README.md']))).toMatchObject(
      remote ? refused : { kind: 'passed' },
    );
  });

  test("the project's committed Claude settings and its submodules come along", async () => {
    const files = { '.claude/settings.json': JSON.stringify({ env: { FLAVOUR: 'mint' } }) };
    const script = (request) => play(request, bash('echo $FLAVOUR; cat vendor/lib/lib.txt'));
    const { project, model, coder, gate, executor } = await open(script, { files });
    const library = join(project.top, 'library');
    project.git('clone', '-q', '.', library);
    project.write({ [`${library}/lib.txt`]: 'from the library\n' });
    project.git('-C', library, 'add', '-A');
    project.git('-C', library, '-c', 'user.name=A', '-c', 'user.email=a@example.invalid', 'commit', '-qm', 'Add');
    project.git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', library, 'vendor/lib');
    project.commit('Add a submodule');
    expect(await executor.run(gate('gate', ['test -f vendor/lib/lib.txt']))).toEqual({ kind: 'passed' });
    await executor.run(coder('job'));
    expect(model.requests[1].results[0].text).toContain('mint\nfrom the library');
  });

  test.skipIf(!hasSandbox)('the sandbox holds, and allow_write opens it (needs bubblewrap and socat)', async () => {
    const { project, gate, executor, home } = await open();
    project.write({ [`${home}/open/keep`]: '' });
    const sandbox = { ...NO_SANDBOX, enabled: true, allow_write: [`${project.home}/open`] };
    const outcome = await executor.run(gate('job', ['touch ~/open/made', 'touch ~/closed'], { sandbox }));
    expect(outcome).toMatchObject({ kind: 'failed', command: 'touch ~/closed' });
    expect(project.has(`${home}/open/made`)).toBe(true);
  });
}
