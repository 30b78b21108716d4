import type { Tracker } from '../../tracker/tracker.ts';

/** Remembers what the drain wrote in the tracker, so that it is not reported as news when it is read back. */
export class OwnWrites {
  /** The status that was written, if any, by id. */
  #written = new Map<string, string | undefined>();

  /** The same tracker, with its updates noted here. */
  through(tracker: Tracker): Tracker {
    const update: Tracker['update'] = async (id, change, expected) => {
      const done = await tracker.update(id, change, expected);
      if (done) this.#written.set(id, change.status ?? this.#written.get(id));
      return done;
    };
    return new Proxy(tracker, {
      get(target, name) {
        const value: unknown = Reflect.get(target, name);
        return name === 'update' ? update : typeof value === 'function' ? (value.bind(target) as unknown) : value;
      },
    });
  }

  /** Those since the last call. A tracker's calls run in order, so a read that has just ended shows them all. */
  take(): ReadonlyMap<string, string | undefined> {
    const written = this.#written;
    this.#written = new Map();
    return written;
  }
}
