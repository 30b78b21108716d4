import type { RemoteLanding, WorkEpic } from '../../landing/lander.ts';
import { ATARI } from '../../tracker/claims.ts';
import { type Backlog, type Bead, isFinished, type Tracker } from '../../tracker/tracker.ts';
import type { Publisher } from '../publisher.ts';
import { openEpicOf } from '../schedule/selection.ts';
import type { StateStore } from '../state/store.ts';

export interface EpicStepsParts {
  /** Without it, an epic is no more than its beads. */
  remote: RemoteLanding | undefined;
  tracker: Tracker;
  store: StateStore;
  publisher: Publisher;
  backlog(this: void): Backlog;
}

/** An epic with a pull request is claimed, and then waits for that as any bead waits for its own. */
export class EpicSteps {
  readonly #parts: EpicStepsParts;

  constructor(parts: EpicStepsParts) {
    this.#parts = parts;
  }

  /** The epic whose pull request carries this bead. An epic carries itself. */
  of(id: string): WorkEpic | undefined {
    const { remote, backlog, publisher } = this.#parts;
    const epic = remote && openEpicOf(backlog(), id);
    if (epic === undefined) return undefined;
    const done = descendantsOf(backlog(), epic.id).every(isFinished);
    return { id: epic.id, title: publisher.mask(epic.title), status: epic.status, done };
  }

  /** Whether it is an epic that may have a pull request which nobody follows. */
  mayBeUnclaimed({ id, type, status }: Bead): boolean {
    const isOpen = this.#parts.remote !== undefined && type === 'epic' && status === 'open';
    return isOpen && this.of(id)?.id === id && descendantsOf(this.#parts.backlog(), id).some(isFinished);
  }

  /** Claims the epic of a bead if it has a pull request, and then gives its id. One that was reopened needs an open one. */
  async claimFor(id: string): Promise<string | undefined> {
    const { remote, tracker } = this.#parts;
    const epic = this.of(id);
    const bead = epic && (await tracker.show(epic.id));
    if (epic === undefined || bead === undefined) return undefined;
    if (bead.assignee === ATARI || !['open', 'in_progress'].includes(bead.status)) return epic.id;
    if ((await remote?.find({ id: epic.id, epic, after: epic.id === id ? bead.updatedAt : undefined })) === undefined)
      return undefined;
    await tracker.update(epic.id, { status: 'in_progress', assignee: ATARI }, { status: bead.status });
    return epic.id;
  }

  /** The beads of an epic that was turned down have not landed after all. */
  async park(id: string, reason: string): Promise<void> {
    const { tracker, store, backlog } = this.#parts;
    if (this.of(id)?.id !== id) return;
    for (const bead of descendantsOf(backlog(), id).filter(({ status }) => status === 'closed')) {
      const text = `This bead was in the epic ${id}. ${reason}`;
      if (bead.type === 'epic') await tracker.update(bead.id, { status: 'open' }, { status: 'closed' });
      else if (await tracker.update(bead.id, { status: 'blocked', comment: text }, { status: 'closed' }))
        await store.apply(bead.id, { kind: 'undone', reason: text });
    }
  }
}

function descendantsOf(backlog: Backlog, id: string): Bead[] {
  const found = new Set(backlog.children(id));
  for (const bead of found) for (const child of backlog.children(bead.id)) found.add(child);
  return [...found];
}
