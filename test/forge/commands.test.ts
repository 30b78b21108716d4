// What a person does with the real command, where the beads are a forge's issues. The model is scripted.
import { describe, expect, test } from 'vitest';
import { connect } from '../../src/control/client.ts';
import { answer } from '../../src/demo/audit/request.ts';
import { call } from '../../src/demo/model-reply.ts';
import { FLAWED, makeAudit } from '../audit/support.ts';
import { ask, bash, beadOf, close, diligent, play, silence } from '../support/agents.ts';
import { landed } from '../support/drain.ts';
import { until } from '../support/project.ts';
import { useForges } from './forges.ts';

const PLAN = {
  epic: { title: 'Discounts', description: 'All of it.' },
  beads: Object.entries({ page: ['table'], table: [] }).map(([key, blockers]) => ({
    key,
    title: `Build the ${key}`,
    description: `About the ${key}.`,
    acceptance_criteria: 'It works.',
    blockers,
  })),
};

for (const { name, skip, host } of useForges())
  describe.skipIf(skip)(name, () => {
    async function make(config = {}) {
      const made = await makeAudit({ files: { 'db.js': FLAWED, 'spec.md': 'Add discounts.\n' } });
      const { project, parts } = made;
      const hosted = await host(project);
      const shared = { tracker: { backend: 'forge' }, verify: { commands: ['true'] }, review: { mode: 'off' } };
      project.configure({ ...shared, backoff: { max_failures: 1 }, forge: hosted.settings, ...config });
      project.write({ [`${project.home}/.claude/settings.json`]: '{"permissions":{"allow":["Bash"]}}' });
      const citations = [{ file: 'db.js', line_start: 1, line_end: 1 }];
      parts.recheck = () => answer({ verdict: 'fixed', rationale: 'The SECRET is gone.', citations });
      const exits = async (expected, ...args) => {
        const { code, stdout, stderr } = await project.run(args);
        expect(code, stdout + stderr).toBe(expected);
        return stdout + stderr;
      };
      return {
        ...made,
        hosted,
        exits,
        atari: (...args) => exits(0, ...args),
        json: async (...args) => JSON.parse((await project.run(args)).stdout),
        labels: async (number) => (await hosted.issue(number)).labels.map((label) => label.name).sort(),
        /** The issues and pull requests with their comments, as anybody can read them. */
        published: async () => {
          const issues = await hosted.call('sam', 'GET', '/issues?state=all');
          const comments = issues.map(({ number }) => hosted.call('sam', 'GET', `/issues/${number}/comments`));
          return JSON.stringify([issues, await Promise.all(comments)]);
        },
      };
    }
    const fix = (request) => play(request, bash('echo "export {};" > db.js'), close('Closed the SECRET injection.'));
    const DETAIL = /SECRET|Injection|CWE|SELECT|db\.js/;

    test('issues are planned, answered, steered, filed by an audit and reported, and their work lands locally', {
      timeout: 400_000,
    }, async () => {
      const socket = '.atari/test.sock';
      const made = await make({ paths: { socket } });
      const { project, model, parts, hosted, audit, atari, exits, json, labels, published } = made;
      const start = project.git('rev-parse', 'HEAD');

      parts.fixer = () => call('StructuredOutput', PLAN);
      expect(await atari('plan', 'spec.md', '--yes')).toContain('Filed as issue-1');
      expect(await atari('plan', 'spec.md', '--yes')).toContain('filed already, as issue-1');
      expect(await json('queue', '--json')).toMatchObject({
        ready: [{ id: 'issue-2', title: 'Build the table', parent: 'issue-1' }],
        waiting: [{ id: 'issue-3', reason: expect.stringContaining('issue-2') }],
      });

      parts.fixer = (_, request) => play(request, ask('Round up, @sam?'));
      await exits(5, 'start', '1', '--until-empty');
      expect(await labels(2)).toEqual(['P2', 'atari', 'atari:blocked']);
      expect((await json('inbox', '--json')).items).toMatchObject([
        { id: 'issue-2', kind: 'question', text: 'Round up, @sam?' },
      ]);
      await atari('tell', '2', 'Round half to even.');

      await audit();
      const [, fingerprint] = /^issue-5 {2}(\w+) {2}filed$/m.exec(await atari('audit', 'file'))!;
      expect(await atari('audit', 'file')).toContain(`issue-5  ${fingerprint}  filed before`);

      const agents = { 'issue-5': fix, 'issue-6': () => silence };
      parts.fixer = (_, request) => (agents[beadOf(request)] ?? diligent)(request);
      const running = project.start(['start']);
      const asked = (id) => model.requests.filter((request) => beadOf(request) === id);
      const isClosed = async (number) => (await hosted.issue(number)).state === 'closed';
      await until(async () => (await isClosed(1)) && isClosed(4), 120_000);
      expect(asked('issue-2').at(-1)!.prompts.at(-1)).toContain('Round half to even.');

      const control = connect(project.path(socket));
      expect(await control.add({ title: 'One more' })).toMatchObject({ id: 'issue-6', done: true });
      await until(() => asked('issue-6').length > 0);
      await control.prioritise('6', 0);
      expect(await control.stopBead('6')).toMatchObject({ done: true });
      expect(await labels(6)).toEqual(['P0', 'atari', 'atari:blocked']);
      await atari('stop');
      await running.done;
      expect(await atari('retry', '6')).toContain('To be tried again: issue-6');
      await atari('bead', 'close', '6', '--reason', 'Not needed.');
      expect(await atari('bead', 'show', '6')).toContain('Not needed.');

      expect(landed(project).filter((id) => id !== 'issue-5')).toEqual(['issue-2', 'issue-3']);
      expect(project.read('db.js')).toBe('export {};\n');
      expect(project.git('ls-remote', '--heads', hosted.pushUrl)).toBe(`${start}\trefs/heads/main`);
      const report = await json('report', '--format', 'json', '--since', '1h');
      expect(report.landed.toSorted((a, b) => a.id.localeCompare(b.id))).toMatchObject([
        { id: 'issue-2', title: 'Build the table', files: [{ path: 'issue-2.txt' }] },
        { id: 'issue-3', title: 'Build the page' },
        { id: 'issue-5', confidential: true },
      ]);
      expect(await atari('audit', 'file')).toContain(`issue-5  ${fingerprint}  closed`);
      expect(await published()).toContain(fingerprint);
      expect(await published()).not.toMatch(DETAIL);
    });

    test("a finding's fix becomes a pull request once it is approved, and an undo is a pull request too", {
      timeout: 400_000,
    }, async () => {
      const { project, parts, hosted, audit, atari, exits, json, labels, published } = await make({
        landing: { mode: 'pr' },
      });
      const onMain = (file) => {
        project.git('fetch', '-q', hosted.pushUrl, 'main');
        return project.git('ls-tree', '--name-only', 'FETCH_HEAD', file);
      };
      await atari('bead', 'create', 'Regretted');
      await audit();
      await atari('audit', 'file');
      parts.fixer = (_, request) => (beadOf(request) === 'issue-3' ? fix : diligent)(request);
      await atari('start', '--until-empty');
      expect(await hosted.pulls()).toMatchObject([{ title: 'Regretted' }]);
      expect((await json('inbox', '--json')).items).toMatchObject([{ id: 'issue-3', kind: 'approval' }]);
      await atari('approve', '3');
      await hosted.merge(4, 'squash');
      await atari('start', '--until-empty');
      expect(await hosted.pulls()).toMatchObject([{ state: 'closed' }, { state: 'open', draft: false }]);
      project.git('fetch', '-q', hosted.pushUrl, 'atari/issue-2');
      expect(project.git('show', 'FETCH_HEAD:db.js')).toBe('export {};');
      expect((await published()) + project.git('log', 'FETCH_HEAD')).not.toMatch(DETAIL);
      expect(await atari('report', '--since', '1h')).toMatch(/Landed[^]*Regretted/);

      expect(await exits(5, 'undo', '1')).toContain('Undo it again after the merge');
      expect(onMain('issue-1.txt')).toBe('issue-1.txt');
      await hosted.merge(6, 'squash');
      await atari('undo', '1');
      expect(onMain('issue-1.txt')).toBe('');
      expect(await labels(1)).toContain('atari:blocked');
      expect(await hosted.pulls()).toHaveLength(3);
    });
  });
