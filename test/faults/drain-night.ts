// Drains a backlog under faults, starting atari again as a user would, until it says that all is done.
import { chmodSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../src/control/client.ts';
import { beadOf } from '../support/agents.ts';
import { findProgram, hasSandbox } from '../support/needs.ts';
import type { Running } from '../support/project.ts';
import { type BrSwitches, useBr } from '../support/trackers.ts';
import { Agent, BROKEN, SHARED_FILE } from './agent.ts';
import { checkExit, checkMorning, checkPersonIsNeeded, landedBeads, type Scene } from './invariants.ts';
import type { Night } from './night.ts';
import { chooser, EPIC, has, type Point } from './plan.ts';
import { OWN_FILE, User } from './user.ts';

export const DRAIN_FILES = { [SHARED_FILE]: 'first line\n', [OWN_FILE]: 'first line\n', '.gitignore': '*.tmp\n' };
const MAX_RUNS = 12;
/** After this long without output, the user looks at the status. */
const PATIENCE_MS = 700;
const STALLED_MS = 90_000;

export async function drainNight(night: Night) {
  const { project, plan } = night;
  const scene: Scene = { night, agent: new Agent(plan), user: new User(night), ...setUp(night) };
  Object.assign(night.strikes, scene.user.strikes);
  await night.useScript((request) => {
    const id = beadOf(request);
    night.check(!landedBeads(project).includes(id), `${id} is worked on after it landed`);
    return scene.agent.reply(request);
  });
  const stopHolding = holdMerges(night);
  try {
    for (let runs = 1; ; runs++) {
      if (runs > MAX_RUNS) throw new Error(`The backlog is not done after ${MAX_RUNS} runs.`);
      const before = { beads: scene.beads(), struck: night.struck.length };
      const run = await night.run(['start', ...(plan.untilEmpty ? ['--until-empty'] : [])], attendant(scene));
      // After a crash it starts again at once, while what it left may still be running.
      if (run.signalled) continue;
      await night.calm();
      const goOn = checkExit(scene, run.code, before);
      await scene.user.attend(run.stderr);
      if (scene.beads().some(({ status }) => status === 'blocked')) await project.run(['retry']);
      else if (run.code === 0 && !scene.user.tidy() && !goOn) break;
    }
  } finally {
    await stopHolding();
  }
  await night.checkNoProcessIsLeft();
  checkMorning(scene);
}

function setUp(night: Night): Pick<Scene, 'beads' | 'passedTrees'> {
  const { project, plan } = night;
  const epics = plan.beads.some(({ parent }) => parent) ? [{ id: EPIC, issue_type: 'epic' }] : [];
  const beads = [...epics, ...plan.beads.map(({ habit: _habit, ...bead }) => bead)];
  project.setBeads(beads);
  const br = has(plan, 'tracker-hang') ? useHangingBr(night, beads) : undefined;
  const passed = join(project.top, 'gates/passed');
  project.write({ [passed]: '', [`${project.home}/.claude/settings.json`]: '{"permissions":{"allow":["Bash"]}}' });
  project.configure({
    workers: plan.workers,
    workspace: { branch: 'main' },
    sandbox: { enabled: plan.sandbox && hasSandbox, allow_write: [join(project.top, 'gates')] },
    verify: {
      commands: [`! ls ${BROKEN}* && git diff --quiet HEAD && git rev-parse 'HEAD^{tree}' >>${passed}`],
      repair_attempts: 6,
    },
    backoff: { initial: '100ms', max_failures: plan.maxFailures },
    workqueue: { poll_interval: '500ms' },
    tracker: { timeout: br ? '2s' : '30s' },
  });
  project.git('add', '.atari', ...(plan.tracked ? ['.beads'] : []));
  project.git('commit', '-qm', 'Start the night');
  return {
    beads: () => br?.issues() ?? project.lines('.beads/issues.jsonl'),
    passedTrees: () => project.read(passed).split('\n'),
  };
}

function useHangingBr(night: Night, beads: object[]) {
  const faults: NonNullable<BrSwitches['faults']> = [];
  const switches = join(night.project.top, 'br/switches.json');
  night.strikes['tracker-hang'] = (fault) => {
    const choose = chooser(fault);
    const on = choose(['close', 'close', 'update', 'show', 'list']);
    const effect = choose(['hang', 'hang-after-write'] as const);
    faults.push(...Array.from({ length: choose([1, 1, 3]) }, () => ({ on, effect })));
    night.note(`br: ${JSON.stringify(faults)}`);
    night.project.write({ [`${switches}.new`]: JSON.stringify({ faults }) });
    renameSync(`${switches}.new`, switches);
  };
  return useBr(night.project, beads);
}

/** Puts git-wrapper.sh first on the PATH, and lets each call that it holds go on once the faults due there have struck. */
function holdMerges(night: Night) {
  const { project } = night;
  const held = join(project.top, 'held');
  const wrapper = join(project.top, 'bin/git');
  mkdirSync(held);
  project.write({ [wrapper]: readFileSync(join(import.meta.dirname, 'git-wrapper.sh')) });
  chmodSync(wrapper, 0o755);
  const PATH = `${project.top}/bin:${project.env.PATH}`;
  Object.assign(project.env, { PATH, HELD_CALLS: held, REAL_GIT: findProgram('git') });
  const stop = new AbortController();
  const serving = (async () => {
    while (!stop.signal.aborted) {
      for (const name of readdirSync(held)) {
        await night.pass(name.split('.')[0] as Point);
        rmSync(join(held, name));
      }
      await sleep(20);
    }
  })();
  return () => {
    stop.abort();
    return serving;
  };
}

/** Reads what atari prints, does what it asks, cuts its waits short, and stops it once it has nothing to do. */
function attendant(scene: Scene) {
  const { night, user } = scene;
  // The calls fail while atari is starting or dead.
  const client = connect(night.project.path('.atari/atari.sock'));
  let read = 0;
  let saidAt = Date.now();
  let lookedAt = 0;
  return async ({ output }: Running) => {
    const said = output.stderr.slice(read);
    read += said.length;
    await user.attend(said);
    if (said !== '') saidAt = Date.now();
    if (Date.now() - Math.max(saidAt, lookedAt) < PATIENCE_MS) return;
    const status = await client.status().catch(() => undefined);
    lookedAt = Date.now();
    if (status === undefined) return;
    const { state, reason = '', active } = status;
    if (state === 'paused') checkPersonIsNeeded(night, reason);
    // What blocks a landing is said once, and may have outlasted the user's first try to clear it.
    await user.attend([reason, ...active.map(({ activity }) => activity)].join('\n'));
    if (state === 'paused' || state === 'waiting') {
      await night.room;
      night.note('the user resumes');
      await client.resume().catch(() => {});
    } else if (state === 'idle' && !night.plan.untilEmpty) {
      const beads = scene.beads();
      const isOver = beads.every((bead) => bead.status === 'closed') || beads.some((bead) => bead.status === 'blocked');
      if (!isOver && Date.now() - saidAt < STALLED_MS) return;
      night.check(isOver, 'it idles while there is work');
      night.note('the user stops it');
      await client.stop(false).catch(() => {});
    }
  };
}
