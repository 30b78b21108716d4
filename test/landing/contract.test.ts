// What every Lander promises. To add one, give LANDERS a way to create it, and to play whoever it waits for.
import { describe, expect, test } from 'vitest';
import { ApprovalLander } from '../../src/landing/approval-lander.ts';
import { findLanded } from '../../src/landing/commit-message.ts';
import { MergeLander } from '../../src/landing/merge-lander.ts';
import { PullRequestLander } from '../../src/landing/pull-requests/pull-request-lander.ts';
import { useForges } from '../forge/forges.ts';
import { forgeOptions } from '../forge/landing.ts';
import { landed } from '../support/drain.ts';
import { until } from '../support/project.ts';
import { makeLanding, never, writeScripts } from './support.ts';

/** `consent` does what a ticket that outlives the run waits for, and gives the outcome that follows. */
const LANDERS: any[] = [
  {
    name: 'the merge lander',
    create: (options) => new MergeLander(options),
    consent: ({ ticket }) => expect.unreachable(`It needs nobody's consent, yet ${ticket.reason}`),
  },
  {
    name: 'the approval lander',
    create: (options) => new ApprovalLander(new MergeLander(options), true),
    consent: ({ lander, change, ticket }) => lander.submit({ ...change, approved: ticket.approval.head }, never),
  },
  ...useForges().map(({ name, skip, host }) => ({
    name: `the pull request lander on ${name}`,
    skip,
    host: forgeOptions(host),
    create: (options) => new PullRequestLander(options),
    consent: async ({ project, lander, ticket, options: { hosted } }) => {
      await hosted.merge(ticket.data.pull, 'rebase');
      const status = await lander.lookUp(ticket);
      project.git('merge', '-q', '--ff-only', await lander.tip());
      return status;
    },
  })),
];

for (const { name, skip, create, consent, host } of LANDERS)
  describe.skipIf(skip)(name, () => {
    async function make(options = {}) {
      const landing = await makeLanding({ ...options, create, host });
      const { project, lander, change } = landing;
      /** Takes a change to its end as the drain does, with the ticket stored as JSON. */
      const deliver = async (given, signal = never) => {
        const outcome = await lander.submit(given, signal);
        if (outcome.kind !== 'pending') return outcome;
        const ticket = JSON.parse(JSON.stringify(outcome.ticket));
        expect(await lander.lookUp(ticket)).toMatchObject({ kind: 'pending', ticket: { waitsIn: 'any_run' } });
        return consent({ project, lander, change: given, ticket, options: landing.options });
      };
      return {
        ...landing,
        deliver,
        land: (...args) => deliver(change(...args)),
        filesAtTip: async () => project.git('ls-tree', '-r', '--name-only', await lander.tip()).split('\n'),
      };
    }

    test('work lands as one commit that its trailer finds, and empty work as none', async () => {
      const { project, lander, land } = await make();
      const { commit } = await land('a-1', undefined, { subject: 'Add a file' });
      expect(await lander.tip()).toBe(commit);
      expect(project.git('log', '-1', '--format=%an%n%B', commit)).toBe(
        'Test User\nAdd a file\n\nDid it.\n\nBead: a-1',
      );
      expect(await findLanded(project.root, { branch: 'main' }, 'a-1')).toBe(commit);
      expect(await land('a-2', {})).toEqual({ kind: 'landed', commit: undefined });
      expect(await lander.tip()).toBe(commit);
    });

    test('work that fails a gate or conflicts needs repair, and the work beside it lands', async () => {
      const { change, deliver, filesAtTip } = await make({ gates: ['! grep -s broken bad.txt'] });
      const changes = [change('a-1'), change('a-2', { 'bad.txt': 'broken\n' }), change('a-3')];
      const clashing = change('a-4', { 'a-1.txt': 'other\n' });
      expect(await Promise.all(changes.map((each) => deliver(each)))).toMatchObject([
        { kind: 'landed' },
        { kind: 'needs_repair', advice: expect.stringContaining('broken') },
        { kind: 'landed' },
      ]);
      expect(await deliver(clashing)).toMatchObject({ kind: 'needs_repair', advice: '' });
      expect(await filesAtTip()).toEqual(['README.md', 'a-1.txt', 'a-3.txt']);
    });

    test("a gate that fails without the work is an outage, which gives the cause first and is nobody's fault", async () => {
      const { lander, land } = await make({ gates: ['echo "Error: no dist/index.js"; echo "  at main"; false'] });
      const outage = await lander.checkTip(never);
      expect(outage.message.split('\n')[0]).toMatch(/on the landing branch main: .*no dist\/index.js$/);
      expect(outage.message).toMatch(/workspace.setup.*verify.commands/);
      expect(await land('a-1')).toMatchObject({ kind: 'outage', outage: { cause: 'setup' } });
    });

    test('a tip that is known to pass is not tested again, unless that is forced or the commands change', async () => {
      const { project, lander, open, land, events } = await make();
      const runsOf = async (check) => {
        const before = events('gate.end').length;
        expect(await check()).toBeUndefined();
        return events('gate.end').length - before;
      };
      expect(await runsOf(() => lander.checkTip(never))).toBe(1);
      expect(await runsOf(() => open().checkTip(never))).toBe(0);
      await land('a-1');
      expect(await runsOf(() => open().checkTip(never))).toBe(0);
      expect(await runsOf(() => open().checkTip(never, { force: true }))).toBe(1);
      expect(await runsOf(() => open({ gates: [':'] }).checkTip(never))).toBe(1);
      project.write({ [`${project.top}/memory/landing.json`]: '{"vers' });
      expect(await runsOf(() => open().checkTip(never, { skipGates: true }))).toBe(0);
      expect(await runsOf(() => open().checkTip(never))).toBe(1);
    });

    test("a gate's edits land with the work", async () => {
      const { project, land } = await make({
        files: { 'a.js': '' },
        gates: ['sed -i s/var/let/ a.js', '! grep var a.js'],
      });
      const { commit } = await land('a-1', { 'a.js': 'var a\n' });
      expect(project.git('show', `${commit}:a.js`)).toBe('let a');
    });

    test("the user's hooks can refuse work", async () => {
      const { project, land } = await make();
      writeScripts(project, { '.git/hooks/pre-commit': '! git diff --cached | grep TODO' });
      expect(await land('a-1', { a: 'TODO\n' })).toMatchObject({ advice: expect.stringContaining('+TODO') });
      expect(await land('a-1', { a: 'done\n' })).toMatchObject({ kind: 'landed' });
    });

    test('changes to frozen paths stay behind, and work that has no others needs a person', async () => {
      const { land, filesAtTip, events } = await make();
      expect(await land('a-1', { '.atari/config.yaml': 'x' })).toMatchObject({
        kind: 'needs_repair',
        needsPerson: true,
      });
      expect(await land('a-2', { '.beads/x': 'x', kept: 'x' })).toMatchObject({ kind: 'landed' });
      expect(await filesAtTip()).toEqual(['README.md', 'kept']);
      expect(events('notice')).toMatchObject([{ message: expect.stringContaining('.beads/x') }]);
    });

    test('work whose bead has changed meanwhile does not land, and the work beside it does', async () => {
      const { change, deliver, filesAtTip } = await make();
      const changes = [change('a-1'), change('a-2', undefined, { isCurrent: async () => false }), change('a-3')];
      const outcomes = await Promise.all(changes.map((each) => deliver(each)));
      expect(outcomes.map(({ kind }) => kind)).toEqual(['landed', 'outdated', 'landed']);
      expect(await filesAtTip()).toEqual(['README.md', 'a-1.txt', 'a-3.txt']);
    });

    test('aborting withdraws the work, and work that git cannot read is an outage', async () => {
      const { project, change, deliver } = await make({ gates: ['touch "$HOME/began"; sleep 600'] });
      const stop = new AbortController();
      const outcome = deliver(change('a-1'), stop.signal);
      await until(() => project.has(`${project.home}/began`));
      stop.abort();
      expect(await outcome).toEqual({ kind: 'cancelled' });
      expect(await deliver({ ...change('a-2'), work: { head: 'f'.repeat(40) } })).toMatchObject({ kind: 'outage' });
      expect(landed(project)).toEqual([]);
    });
  });
