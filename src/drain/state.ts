import { readFileSync, renameSync } from 'node:fs';
import { codeOf, messageOf, UsageError } from '../support/errors.ts';
import { makeSerial } from '../support/serial.ts';
import { writeDurably } from '../support/write-durably.ts';
import { type BeadRecord, FORMAT, type Landing, StoredState, VERSION } from './state-format.ts';

const KEPT_LANDINGS = 500;

/** What the drain must remember to continue: change it, then `save` before acting on the change. */
export class State {
  focus: string | undefined;
  run: StoredState['run'];
  readonly records: Map<string, BeadRecord>;
  readonly landings: Map<string, Landing>;
  /** Why the file that was found could not be used. It stays in place until `setAside`. */
  readonly problem: string | undefined;
  readonly #path: string;
  readonly #inTurn = makeSerial();
  #saving: Promise<void> | undefined;

  constructor(path: string) {
    const stored = readState(path);
    const usable = typeof stored === 'object' ? stored : undefined;
    this.#path = path;
    this.problem = typeof stored === 'string' ? stored : undefined;
    this.focus = usable?.focus;
    this.run = usable?.run;
    this.records = new Map(usable?.beads.map((record) => [record.id, record]));
    this.landings = new Map(usable?.landings.map((landing) => [landing.id, landing]));
  }

  /** Moves an unusable file out of the way, and gives a message that names its new place. */
  setAside(): string | undefined {
    if (this.problem === undefined) return undefined;
    const kept = `${this.#path}.set-aside-${new Date().toISOString().replaceAll(':', '')}`;
    renameSync(this.#path, kept);
    return `The state file ${this.#path} ${this.problem}. It is kept as ${kept}, and a new one is started.`;
  }

  record(id: string): BeadRecord {
    const record = this.records.get(id) ?? { id, attempts: 0, failures: 0, costUsd: 0, conflicts: [] };
    this.records.set(id, record);
    return record;
  }

  /** Replaces a bead's record by a short note, so that the file does not grow with the backlog. */
  recordLanding({ id, attempts, costUsd }: BeadRecord, commit: string | undefined, at: number): void {
    this.records.delete(id);
    this.landings.delete(id);
    this.landings.set(id, { id, commit, at, attempts, costUsd });
    const [oldest] = this.landings.keys();
    if (oldest !== undefined && this.landings.size > KEPT_LANDINGS) this.landings.delete(oldest);
  }

  /** Resolves when all changes so far are on the disk. Calls share the next write, until it starts. */
  save(): Promise<void> {
    this.#saving ??= this.#inTurn(async () => {
      await new Promise(setImmediate);
      this.#saving = undefined;
      const { focus, run } = this;
      const stored: StoredState = {
        format: FORMAT,
        version: VERSION,
        focus,
        run,
        beads: [...this.records.values()],
        landings: [...this.landings.values()],
      };
      await writeDurably(this.#path, `${JSON.stringify(stored)}\n`).catch((error: unknown) => {
        throw new Error(`The state file ${this.#path} cannot be written: ${messageOf(error)}`);
      });
    });
    return this.#saving;
  }
}

/** Gives undefined when there is no file, and a string when it is unusable. */
function readState(path: string): StoredState | string | undefined {
  let value: Record<string, unknown>;
  try {
    value = { ...(JSON.parse(new TextDecoder().decode(readFileSync(path))) as object) };
  } catch (error) {
    if (error instanceof SyntaxError) return 'is damaged';
    if (codeOf(error) === 'ENOENT') return undefined;
    throw new UsageError(`paths.state: cannot read ${path} (${messageOf(error)}).`);
  }
  if (value.format !== FORMAT) return 'was written by another program';
  if (typeof value.version === 'number' && value.version > VERSION) {
    throw new UsageError(
      `${path} has format version ${value.version}, and this atari reads up to ${VERSION}. Upgrade atari.`,
    );
  }
  return StoredState.safeParse(value).data ?? 'is damaged';
}
