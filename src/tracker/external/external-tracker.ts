import { messageOf, UsageError } from '../../support/errors.ts';
import { asChange, changeEdges, checkEdges, checkValues, touchesEdges } from '../change.ts';
import { makeSerial } from '../../support/serial.ts';
import type { Backlog, BeadChange, BeadDetail, Expectation, NewBead, Tracker, WatchOptions } from '../tracker.ts';
import { meets } from '../tracker.ts';
import { watchFolder } from '../watch.ts';
import { fitTexts } from './fit-texts.ts';
import { type ProgramCall, MAX_TRIES, type TrackerProgram, pauseAfter, RefusedCallError } from './program.ts';
import { BacklogReader } from './reader.ts';
import { createCall, type IntendedChange, planSteps, sameText } from './steps.ts';

/** br or bd. Either may hang, or report a write that it has dropped, so only what `show` gives afterwards counts. */
export class ExternalTracker implements Tracker {
  readonly backend: TrackerProgram['name'];
  readonly folder: string;
  readonly #program: TrackerProgram;
  readonly #reader: BacklogReader;
  readonly #inOrder = makeSerial();
  /** A read that has not begun and has no write behind it, which further callers can share. */
  #nextRead: Promise<Backlog> | undefined;

  constructor(program: TrackerProgram) {
    this.backend = program.name;
    this.folder = program.folder;
    this.#program = program;
    this.#reader = new BacklogReader(program);
  }

  get place(): string {
    return this.folder;
  }

  watch(options: WatchOptions): { close(): void } {
    return watchFolder(this, options);
  }

  read(): Promise<Backlog> {
    if (this.#nextRead !== undefined) return this.#nextRead;
    const reading: Promise<Backlog> = this.#inOrder(() => {
      if (this.#nextRead === reading) this.#nextRead = undefined;
      return this.#reader.read();
    });
    return (this.#nextRead = reading);
  }

  show(id: string): Promise<BeadDetail | undefined> {
    return this.#inOrder(() => this.#reader.show(id, { comments: true }));
  }

  create(bead: NewBead): Promise<string> {
    return this.#write(async () => {
      const change = fitTexts(asChange(bead));
      checkValues(change);
      const { beads } = await this.#reader.read();
      checkEdges(beads, undefined, changeEdges([], change).added);
      const { call, isHeld } = createCall(change);
      const start = await this.#createOnce(call, change.title, beads);
      try {
        const whole = await this.#reach({ start, change: { ...change, deferUntil: undefined } });
        // The hold ends only once all the rest has been read back.
        const { status, deferUntil = null } = change;
        if (whole) await this.#reach({ start: whole, change: { status, deferUntil, comments: [] } });
      } catch (error) {
        const state = isHeld ? `It stays deferred until \`atari bead update ${start.id} --defer ""\`. ` : '';
        throw new UsageError(`${start.id} was created, but not completed. ${state}${messageOf(error)}`);
      }
      return start.id;
    });
  }

  update(id: string, wanted: BeadChange, expected?: Expectation): Promise<boolean> {
    return this.#write(async () => {
      const change = fitTexts(wanted);
      checkValues(change);
      const beads = touchesEdges(change) ? (await this.#reader.read()).beads : undefined;
      const start = await this.#reader.show(id, { comments: change.comments.length > 0 });
      if (start === undefined || !meets(start, expected)) return false;
      if (beads !== undefined) checkEdges(beads, id, changeEdges(start.dependencies, change).added);
      const yields = expected !== undefined;
      if (change.status !== 'closed') return (await this.#reach({ start, change }, yields)) !== undefined;
      // A close that fails must leave the assignee, by which the caller knows the bead as its own when it tries again.
      const { assignee, ...closing } = change;
      const closed = await this.#reach({ start, change: closing }, yields);
      if (closed) await this.#reach({ start: closed, change: { assignee, comments: [] } }, yields);
      return closed !== undefined;
    });
  }

  #write<T>(task: () => Promise<T>): Promise<T> {
    this.#nextRead = undefined;
    return this.#inOrder(task);
  }

  /** A call that hung may have worked, so the tracker is searched for its bead before it is repeated. */
  async #createOnce(call: ProgramCall, title: string | undefined, before: Backlog['beads']): Promise<BeadDetail> {
    for (let tries = 1; ; tries++) {
      let failure: unknown = this.#dropped(call);
      let id: unknown;
      try {
        id = (await this.#program.rows(call))[0]?.id;
      } catch (error) {
        failure = error;
        const { beads } = await this.#reader.read();
        id = [...beads.values()].find((bead) => !before.has(bead.id) && sameText(bead.title, title))?.id;
      }
      const created = typeof id === 'string' ? await this.#reader.show(id, { comments: false }) : undefined;
      if (created !== undefined && sameText(created.title, title)) return created;
      if (failure instanceof UsageError || tries >= MAX_TRIES) throw failure;
      await pauseAfter(tries);
    }
  }

  /** Gives the changed bead, unless it is gone or, with `yields`, someone else has changed its status or assignee. */
  async #reach(goal: IntendedChange, yields = false): Promise<BeadDetail | undefined> {
    const { start, change } = goal;
    let steps = planSteps(this.backend, start, goal);
    let fewest = steps.length;
    for (let tries = 1; steps[0] !== undefined; tries++) {
      const failure = await this.#runAll(steps);
      const now = await this.#reader.show(start.id, { comments: change.comments.length > 0 });
      if (now === undefined) return undefined;
      const isOurs =
        [start.status, change.status].includes(now.status) && [start.assignee, change.assignee].includes(now.assignee);
      const left = planSteps(this.backend, now, goal);
      if (left[0] === undefined) return now;
      if (yields && !isOurs) return undefined;
      // br refuses to claim a bead that has gained a blocker since it was picked.
      const claiming = yields && left[0].flags?.includes('--claim');
      if (claiming && failure instanceof RefusedCallError && /blocked/i.test(failure.message)) return undefined;
      // Only tries that get no further count towards the limit.
      if (left.length < fewest) [tries, fewest] = [0, left.length];
      if (failure instanceof UsageError || tries >= MAX_TRIES) throw failure ?? this.#dropped(left[0]);
      await pauseAfter(tries);
      steps = left;
    }
    return start;
  }

  /** Gives the error of the first call that fails. */
  async #runAll(steps: ProgramCall[]): Promise<unknown> {
    try {
      for (const step of steps) await this.#program.run(step);
      return undefined;
    } catch (error) {
      return error;
    }
  }

  #dropped({ command, operands }: ProgramCall): Error {
    const call = [this.backend, command, operands?.[0]].join(' ').trim();
    return new Error(`\`${call}\` reported success ${MAX_TRIES} times, but the change is not in the tracker.`);
  }
}
