import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf, UsageError } from '../../support/errors.ts';
import { makeBacklog } from '../backlog.ts';
import { type FileSnapshot, takeSnapshot } from '../builtin/snapshot.ts';
import { TRACKER_FILE } from '../locate.ts';
import { type RecordFields, toBead, toDetail } from '../record.ts';
import { type Backlog, type Bead, type BeadDetail, isFinished } from '../tracker.ts';
import { LeaseKeeper } from './leases.ts';
import { NotJsonError, type TrackerProgram, RefusedCallError, withRetries } from './program.ts';

/** Well within the smallest limit on a command line. */
const IDS_PER_CALL = 4000;
const NOT_FOUND = /issue not found|no issues? found|ambiguous/i;

/** Reads br or bd: `list` and `ready`, and one `show` for all the beads whose rows lack their labels or edges. */
export class BacklogReader {
  readonly #program: TrackerProgram;
  readonly #leases: LeaseKeeper;
  #listFlags = ['--all', '--limit=0'];
  #last: { backlog: Backlog; ready: Set<string>; versions: Map<string, string> } | undefined;
  #export: FileSnapshot | undefined;

  constructor(program: TrackerProgram) {
    this.#program = program;
    this.#leases = new LeaseKeeper(program);
  }

  read(): Promise<Backlog> {
    return withRetries(async () => {
      const readyRows = await this.#program.rows({ command: 'ready', flags: ['--limit=0'] });
      const rows = new Map([...readyRows, ...(await this.#list())].map((row) => [String(row.id), row]));
      const beads = new Map([...rows].map(([id, row]) => [id, this.#toBead(row)]));
      // The rows are the later news: a bead that was closed or held between the two calls is not ready.
      const ready = new Set(
        readyRows.flatMap(({ id, status }) => (rows.get(String(id))?.status === status ? String(id) : [])),
      );
      const versions = await this.#join(rows, beads, ready);
      const last = this.#last;
      let same = last?.backlog.beads.size === beads.size && isDeepStrictEqual(last.ready, ready);
      for (const [id, bead] of beads) {
        const known = last?.backlog.beads.get(id);
        if (known !== undefined && isDeepStrictEqual(known, bead)) beads.set(id, known);
        else same = false;
      }
      this.#last = { backlog: same && last ? last.backlog : makeBacklog(beads, ready), ready, versions };
      return this.#last.backlog;
    });
  }

  /** Both programs also answer to a part of an id; here only the whole id counts. */
  show(id: string, { comments }: { comments: boolean }): Promise<BeadDetail | undefined> {
    return withRetries(async () => {
      const row = (await this.#showRows([id]))?.find((candidate) => candidate.id === id);
      if (row === undefined) return undefined;
      if (comments && this.#program.name === 'bd' && row.comments === undefined && row.comment_count !== 0) {
        // From version 1.0.5, bd's `show` leaves them out.
        row.comments = await this.#program.rows({ command: 'comments', operands: [id] });
      }
      return toDetail(this.#toBead(row), row);
    });
  }

  async #list(): Promise<RecordFields[]> {
    try {
      return await this.#program.rows({ command: 'list', flags: this.#listFlags });
    } catch (error) {
      // bd 0.59 prints a tree in spite of --json, unless it gets a flag that earlier versions refuse.
      if (!(error instanceof NotJsonError) || this.#program.name !== 'bd' || this.#listFlags.includes('--flat'))
        throw error;
      this.#listFlags = [...this.#listFlags, '--flat'];
      return this.#list();
    }
  }

  /** Completes `beads`, and gives the version of each row that the result is good for. */
  async #join(
    rows: Map<string, RecordFields>,
    beads: Map<string, Bead>,
    ready: Set<string>,
  ): Promise<Map<string, string>> {
    const isBr = this.#program.name === 'br';
    const listsLabels = !isBr || [...rows.values()].some((row) => row.labels !== undefined);
    const exported = isBr ? await this.#readExport() : undefined;
    const versions = new Map<string, string>();
    const missing: string[] = [];
    for (const [id, row] of rows) {
      const lacksEdges = row.dependencies === undefined && (isBr || Number(row.dependency_count) > 0);
      const listed = beads.get(id);
      if (listed === undefined || (!lacksEdges && listsLabels)) continue;
      const entry = exported?.entries.get(id);
      const version = JSON.stringify([row.updated_at, row.dependency_count, row.labels, entry?.hash]);
      versions.set(id, version);
      // A label decides whether a bead may be started, and may change with nothing else in its row.
      const isCurrent = this.#last?.versions.get(id) === version && (listsLabels || !ready.has(id));
      const known = isCurrent ? this.#last?.backlog.beads.get(id) : undefined;
      const source = known ?? (isFinished(listed) && entry?.bead.status === listed.status ? entry.bead : undefined);
      if (source === undefined) missing.push(id);
      else beads.set(id, withLinks(listed, source));
    }
    for (let from = 0; from < missing.length; from += IDS_PER_CALL) {
      const ids = missing.slice(from, from + IDS_PER_CALL);
      const shown = new Map((await this.#showRows(ids))?.map((row) => [row.id, row]));
      for (const id of ids) {
        const row = shown.get(id);
        if (row === undefined) throw new Error(`\`${this.#program.name} show\` does not give all the listed beads.`);
        beads.set(id, withLinks(beads.get(id) as Bead, this.#toBead(row)));
      }
    }
    return versions;
  }

  /** br's export spares us a `show` of every closed bead. It may be stale or missing, so nothing else rests on it. */
  async #readExport(): Promise<FileSnapshot | undefined> {
    const path = join(this.#program.folder, TRACKER_FILE);
    this.#export = existsSync(path) ? await takeSnapshot(path, this.#export).catch(() => undefined) : undefined;
    return this.#export;
  }

  async #showRows(ids: string[]): Promise<RecordFields[] | undefined> {
    try {
      return await this.#program.rows({ command: 'show', operands: ids });
    } catch (error) {
      if (error instanceof RefusedCallError && NOT_FOUND.test(error.message)) return undefined;
      throw error;
    }
  }

  #toBead(row: RecordFields): Bead {
    this.#leases.notice(row);
    try {
      return toBead({ ...row, _type: 'issue' }) as Bead;
    } catch (error) {
      throw new UsageError(`Cannot read bead ${String(row.id)} from ${this.#program.name}: ${messageOf(error)}.`);
    }
  }
}

function withLinks(bead: Bead, { labels, parent, dependencies }: Bead): Bead {
  return { ...bead, labels, parent, dependencies };
}
