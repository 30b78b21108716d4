import { UsageError } from '../../support/errors.ts';
import { findId } from '../../tracker/find-id.ts';
import { type Backlog, isFinished } from '../../tracker/tracker.ts';

/** The beads that one run is limited to: those that the user named, or the first so many. */
export class RunScope {
  /** An epic stands for all that is under it. */
  readonly named: string[];
  /** Those of them that are work themselves. */
  readonly namedWork: string[];
  readonly #maxBeads: number;
  readonly #started = new Set<string>();

  constructor(backlog: Backlog, { ids = [], maxBeads = Infinity }: { ids?: string[]; maxBeads?: number }) {
    this.named = [...new Set(ids.map((id) => findId(id, backlog)))];
    this.namedWork = this.named.filter((id) => backlog.beads.get(id)?.type !== 'epic');
    this.#maxBeads = maxBeads;
    const closed = this.named.flatMap((id) => backlog.beads.get(id) ?? []).find(isFinished);
    if (closed !== undefined) throw new UsageError(`${closed.id} is closed. Reopen it to have it worked again.`);
  }

  /** Why a bead may not start, as far as the count goes. One that has started may always go on. */
  overLimit(id: string): string | undefined {
    return this.#started.size < this.#maxBeads || this.#started.has(id) ? undefined : 'beyond --max-beads';
  }

  noteStart(id: string): void {
    if (this.#maxBeads !== Infinity) this.#started.add(id);
  }
}
