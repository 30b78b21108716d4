// The real command, from an issue to a merge. The model is scripted.
import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { bash, beadOf, close, play, write } from '../support/agents.ts';
import { makeDrain } from '../support/drain.ts';
import { until } from '../support/project.ts';
import { useForges } from './forges.ts';

for (const { name, skip, host } of useForges())
  describe.skipIf(skip)(name, () => {
    async function make(config, script, beads: object[] = []) {
      const made = await makeDrain({ beads, script });
      const { project, model } = made;
      const hosted = await host(project);
      const shared = { sandbox: { enabled: false }, review: { mode: 'off' }, backoff: { max_failures: 1 } };
      const verify = { commands: ['! env | grep -E "^(GH|GITEA)_TOKEN"'] };
      project.configure({ ...shared, verify, forge: hosted.settings, ...config });
      const atari = async (...args) => {
        const { code, stdout, stderr } = await project.run(args);
        expect(code, stdout + stderr).toBe(0);
        return stdout;
      };
      return {
        ...made,
        hosted,
        atari,
        /** A run that keeps nothing of the one before. */
        job: (...args) => {
          for (const path of ['.atari/state.json', '.git/atari'])
            rmSync(project.path(path), { recursive: true, force: true });
          const refs = project.git('for-each-ref', '--format=delete %(refname)', 'refs/atari', 'refs/heads/atari');
          project.gitWithInput(refs && `${refs}\n`, 'update-ref', '--stdin');
          return atari('start', '--until-empty', '--land', 'pr', ...args);
        },
        fetch: (branch) => {
          project.git('fetch', '-q', hosted.pushUrl, branch);
          return project.git('rev-parse', 'FETCH_HEAD');
        },
        heard: () => JSON.stringify(model.requests),
      };
    }

    test('jobs without state take an issue through a red check and a review to a protected branch', {
      timeout: 400_000,
    }, async () => {
      let round = 0;
      const script = (request) =>
        play(request, bash(`env; echo ${round} >> ${beadOf(request)}.txt`), close('It fixes #2, says @sam.'));
      const { project, model, hosted, atari, job, fetch, heard } = await make(
        { tracker: { backend: 'forge' } },
        script,
      );
      const start = project.git('rev-parse', 'HEAD');
      await hosted.protect();
      await hosted.label(await hosted.file('eve', 'Approved as it stood', 'Visible <!-- OUTSIDER hides -->'));
      await atari('bead', 'create', 'Dependent', '--deps', 'blocks:issue-1');
      const edited = await hosted.file('eve', 'Harmless');
      await hosted.label(edited);
      const refusal = await project.run(['doctor'], { env: hosted.useOutsider() });
      expect(refusal).toMatchObject({ code: 2, stdout: expect.stringContaining('eve has no write access') });
      const labelledBy = Date.now();
      await until(() => Date.now() > labelledBy + 1000);
      await hosted.call('eve', 'PATCH', `/issues/${edited}`, { body: 'OUTSIDER edits' });

      await job();
      const [pull] = await hosted.pulls();
      expect(pull.body).toMatch(/^Closes #1\n.*These gates passed.*Cost: \$0\.\d/s);
      expect(pull.body).not.toMatch(/fixes #2|@sam/);
      const paid = model.requests.length;
      await hosted.comment('eve', 1, 'OUTSIDER comments');
      await hosted.review('eve', pull.number, false, 'OUTSIDER reviews');
      await job();
      expect(model.requests).toHaveLength(paid);

      round = 1;
      await hosted.report(pull.head.sha, 'failure', 'The linter objects');
      await job();
      expect(heard()).toContain('The linter objects');
      expect(project.git('rev-parse', `${fetch('atari/issue-1')}^`)).toBe(pull.head.sha);

      round = 2;
      project.git('worktree', 'add', '-q', '--detach', '../sam', fetch('atari/issue-1'));
      project.write({ '../sam/by-sam.txt': 'mine\n' });
      project.git('-C', '../sam', 'add', '.');
      project.git('-C', '../sam', 'commit', '-qm', 'By Sam');
      project.git('-C', '../sam', 'push', '-q', hosted.pushUrl, 'HEAD:atari/issue-1');
      const bySam = fetch('atari/issue-1');
      await until(async () => (await hosted.pulls())[0].head.sha === bySam);
      await hosted.review('sam', pull.number, false, 'Please rename it');
      await job();
      expect(heard()).toContain('Please rename it');
      const head = fetch('atari/issue-1');
      expect(project.git('rev-parse', `${head}^`)).toBe(bySam);
      expect(['issue-1.txt', 'by-sam.txt'].map((file) => project.git('show', `${head}:${file}`))).toEqual([
        '0\n1\n2',
        'mine',
      ]);

      await hosted.report(head, 'success');
      await hosted.review('sam', pull.number, true, 'Good');
      await hosted.merge(pull.number, 'squash');
      await job();
      expect(await hosted.issue(1)).toMatchObject({ state: 'closed', labels: [{ name: 'atari' }] });
      expect((await hosted.pulls()).map(({ state }) => state)).toEqual(['closed', 'open']);
      expect(project.git('rev-parse', `${fetch('atari/issue-2')}^`)).toBe(fetch('main'));
      expect(await atari('queue')).toMatch(/issue-3.*unapproved/);
      expect(heard()).not.toContain('OUTSIDER');
      expect(heard() + project.read('.atari/atari.log')).not.toContain(hosted.token);
      expect(project.git('rev-parse', 'HEAD')).toBe(start);
    });

    test("an epic's beads share a pull request, which is merged once the rules allow, or parks them when closed", {
      timeout: 400_000,
    }, async () => {
      const beads = [
        { id: 'a-1', issue_type: 'epic' },
        { id: 'a-2', parent: 'a-1' },
        { id: 'a-3', parent: 'a-1', needs: ['a-2'] },
        { id: 'a-4', needs: ['a-2'] },
        { id: 'b-1', issue_type: 'epic' },
        { id: 'b-2', parent: 'b-1' },
        { id: 'b-3', parent: 'b-1', status: 'deferred' },
      ];
      const script = (request) => play(request, write(`${beadOf(request)}.txt`), close());
      const config = { landing: { mode: 'pr', auto_merge: true } };
      const { project, hosted, atari, drain, worked, fetch } = await make(config, script, beads);
      await hosted.protect();
      await atari('start', '--until-empty');
      const [done, unfinished] = await hosted.pulls();
      expect(worked()).toEqual(['a-2', 'a-3', 'b-2']);
      expect(done).toMatchObject({
        draft: false,
        title: 'Task a-1',
        body: expect.stringMatching(/Task a-2.*Task a-3/s),
      });
      expect(unfinished.draft).toBe(true);

      await hosted.report(fetch('atari/a-1'), 'success');
      await hosted.call('sam', 'PATCH', `/pulls/${unfinished.number}`, { state: 'closed' });
      await drain();
      expect(['a-1', 'b-1', 'b-2'].map((id) => project.bead(id).status)).toEqual(['in_progress', 'blocked', 'blocked']);

      await atari('start', '--until-empty', '--land', 'merge', '--epic', 'a-1');
      expect(project.bead('a-1').status).toBe('in_progress');

      await hosted.review('sam', done.number, true, 'Good');
      await atari('start', '--until-empty');
      expect(project.bead('a-1').status).toBe('closed');
      expect(project.git('ls-tree', '--name-only', fetch('atari/a-4'))).toBe('README.md\na-2.txt\na-3.txt\na-4.txt');
    });
  });
