import { UsageError } from '../../support/errors.ts';
import { findId } from '../../tracker/find-id.ts';
import { noSuchBead, type Tracker } from '../../tracker/tracker.ts';
import type { BeadActions } from '../handle.ts';
import { type DiffSite, readBeadDiff } from '../history/bead-diff.ts';
import { readTranscript } from '../history/transcript.ts';
import type { Publisher } from '../publisher.ts';
import type { BacklogSync } from '../schedule/backlog-sync.ts';
import type { BeadDriver } from '../schedule/bead-driver.ts';
import type { StateStore } from '../state/store.ts';
import { stopBead } from './stop.ts';

export interface BeadActionsParts {
  site: DiffSite;
  statePath: string;
  sync: Pick<BacklogSync, 'backlog'>;
  store: StateStore;
  driver: BeadDriver;
  publisher: Publisher;
  openPersonTracker(this: void): Promise<Tracker>;
  wake(this: void): void;
}

export function createBeadActions(parts: BeadActionsParts): BeadActions {
  const { site, statePath, sync, store, driver, publisher, openPersonTracker, wake } = parts;
  const write = async <T>(act: (tracker: Tracker) => Promise<T>): Promise<T> =>
    act(await openPersonTracker()).finally(wake);
  return {
    async diff(typed) {
      const id = findId(typed, sync.backlog);
      const diff = await readBeadDiff(site, store.record(id));
      // Nobody has seen it then, so there is no head to approve.
      if (publisher.isConfidential(id)) return { id, state: diff.state, patch: '', hidden: diff.patch !== '' };
      return publisher.mask(diff);
    },
    transcript(typed, from) {
      const lines = readTranscript(statePath, findId(typed, sync.backlog));
      return { lines: lines.slice(from), total: lines.length };
    },
    stop: (id) => write((tracker) => stopBead({ tracker, store, driver }, id)),
    prioritise: (typed, priority) =>
      write(async (tracker) => {
        const id = findId(typed, await tracker.read());
        if (!(await tracker.update(id, { priority }))) throw noSuchBead(id);
        return { id, done: true, message: `${id} now has the priority P${priority}.` };
      }),
    add: ({ title, parent, ...fields }) =>
      write(async (tracker) => {
        if (title.trim() === '') throw new UsageError('A bead needs a title.');
        const above = parent === undefined ? undefined : findId(parent, await tracker.read());
        const id = await tracker.create({ ...fields, title: title.trim(), parent: above });
        return { id, done: true, message: `${id} is added.` };
      }),
  };
}
