// The real drain, tracker, merge queue and git on random backlogs. Only the agent is a stand-in, which commits a file.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { assembleDrain } from '../../src/drain/assemble.ts';
import { describeSite, openLander } from '../../src/drain/landing-site.ts';
import { RunScope } from '../../src/drain/schedule/run-scope.ts';
import { StateStore } from '../../src/drain/state/store.ts';
import { openRepository } from '../../src/git/repository.ts';
import { Secrets } from '../../src/sandbox/secrets.ts';
import { EventBus } from '../../src/events/bus.ts';
import { createDiagnostics } from '../../src/events/diagnostics.ts';
import { openTracker } from '../../src/tracker/open.ts';
import { landed } from '../support/drain.ts';
import { Project } from '../support/project.ts';

const priority = fc.integer({ min: 0, max: 3 });
const task = fc.record({
  priority,
  epic: fc.nat(3),
  blockers: fc.array(fc.nat(), { maxLength: 2 }),
  delayMs: fc.nat(30),
});

/** Tasks are blocked by later ones only, so that age and dependency pull in opposite directions. */
function backlogOf(epicPriorities, tasks) {
  const epics = epicPriorities.map((priority, index) => ({ id: `e-${index}`, issue_type: 'epic', priority }));
  const work = tasks.map(({ priority, epic, blockers }, index) => {
    const later = tasks.length - index - 1;
    const needs = later === 0 ? [] : [...new Set(blockers.map((pick) => `t-${index + 1 + (pick % later)}`))];
    return { id: `t-${index}`, priority, parent: epics[epic]?.id, needs };
  });
  return { all: [...epics, ...work], work };
}

/** The promise of each selection mode for one worker, written out naively. */
function promisedOrder({ all, work }, mode) {
  const rank = (bead) => bead.priority * 1000 + all.indexOf(bead);
  const top = (bead) => all.find(({ id }) => id === bead.parent) ?? bead;
  const done = [];
  while (done.length < work.length) {
    const ready = work.filter(
      (bead) => !done.includes(bead) && bead.needs.every((id) => done.some((each) => each.id === id)),
    );
    const sameTop = ready.filter((bead) => done.length > 0 && top(bead) === top(done.at(-1)));
    const order =
      mode === 'global' ? (a, b) => rank(a) - rank(b) : (a, b) => rank(top(a)) - rank(top(b)) || rank(a) - rank(b);
    done.push((mode !== 'global' && sameTop.length > 0 ? sameTop : ready).sort(order)[0]);
  }
  return done.map(({ id }) => id);
}

async function drainWith(project, { workers, mode, delayOf }) {
  project.configure({ verify: { commands: ['gate'] } });
  const loaded = loadConfig({
    cwd: project.root,
    env: { HOME: project.home, ATARI_WORKERS: `${workers}`, ATARI_WORKQUEUE_SELECTION_MODE: mode },
  });
  const { root, config } = loaded;
  const startedFrom = new Map();
  const executor = {
    async runSession({ place }, link) {
      const id = place.branch.replace('atari/', '');
      startedFrom.set(id, project.git('ls-tree', '--name-only', place.commit).split('\n'));
      await new Promise((resolve) => setTimeout(resolve, delayOf(id)));
      const commit = `commit refs/heads/${place.branch}\ncommitter A <a@example.invalid> 0 +0000\ndata 0\nfrom ${place.commit}\nM 644 inline ${id}\ndata 0\n`;
      project.gitWithInput(commit, 'fast-import', '--quiet');
      await link.ask({ type: 'tool', name: 'close_bead', input: { summary: 'Done.' } });
      return {
        end: { kind: 'finished', text: '' },
        costUsd: 0,
        turns: 1,
        denials: [],
        commit: project.git('rev-parse', place.branch),
      };
    },
    runCommands: async () => ({ kind: 'passed' }),
    forget: () => {},
    workers: () => undefined,
  };
  const tracker = await openTracker({ root, backend: 'builtin', env: {} });
  const site = describeSite(loaded, await openRepository(root, ''));
  const drain = await assembleDrain({
    config,
    untilEmpty: true,
    scope: new RunScope(await tracker.read(), {}),
    site,
    template: 'Work.',
    tracker,
    backlog: await tracker.read(),
    store: new StateStore(config),
    executor,
    openLander: (emit) => openLander(loaded, site, executor, emit),
    checks: [],
    confidential: { includes: () => false },
    secrets: new Secrets(),
    bus: new EventBus(),
    diagnostics: createDiagnostics(config.logging),
  });
  return { startedFrom, exitCode: await drain.run() };
}

test('each bead lands once, after its blockers, in the order that the selection mode promises', {
  timeout: 600_000,
}, async () => {
  const inputs = {
    epics: fc.array(priority, { minLength: 1, maxLength: 3 }),
    tasks: fc.array(task, { minLength: 4, maxLength: 9 }),
    workers: fc.constantFrom(1, 1, 2, 4),
    mode: fc.constantFrom('top-level', 'global'),
  };
  const property = fc.asyncProperty(fc.record(inputs), async ({ epics, tasks, workers, mode }) => {
    const project = new Project();
    try {
      const backlog = backlogOf(epics, tasks);
      project.setBeads(backlog.all);
      const { exitCode, startedFrom } = await drainWith(project, {
        workers,
        mode,
        delayOf: (id) => tasks[id.slice(2)].delayMs,
      });
      const order = landed(project);
      const promised = promisedOrder(backlog, mode);
      expect(exitCode).toBe(0);
      expect(workers === 1 ? order : order.toSorted()).toEqual(workers === 1 ? promised : promised.toSorted());
      for (const { id, needs, parent } of backlog.work) {
        expect(startedFrom.get(id)).toEqual(expect.arrayContaining(needs));
        expect([id, parent ?? id].map((each) => project.bead(each).status)).toEqual(['closed', 'closed']);
      }
    } finally {
      await project.remove();
    }
  });
  await fc.assert(property, { seed: 11, numRuns: 16, endOnFailure: true });
});
