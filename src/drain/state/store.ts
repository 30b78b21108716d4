import { readFileSync, renameSync } from 'node:fs';
import { codeOf, messageOf, UsageError } from '../../support/errors.ts';
import { landingPath } from '../../support/paths.ts';
import { makeSerial } from '../../support/serial.ts';
import { writeDurably } from '../../support/write-durably.ts';
import type { Rules } from '../bead/attempt.ts';
import type { BeadOutcome } from '../bead/outcome.ts';
import { type BeadRecord, claimOf, newRecord } from '../bead/record.ts';
import { transition } from '../bead/transition.ts';
import { FORMAT, type RunSummary, StoredState, VERSION } from './format.ts';
import { fromVersion1 } from './version-1.ts';

const KEPT_CLOSED = 500;

/** What the drain must remember to continue. It is the only writer of the beads' records. */
export class StateStore {
  focus: string | undefined;
  run: RunSummary | undefined;
  /** Why the file that was found could not be used. It stays in place until `setAside`. */
  readonly problem: string | undefined;
  readonly #records: Map<string, BeadRecord>;
  readonly #path: string;
  readonly #config: Rules['config'];
  readonly #inTurn = makeSerial();
  #saving: Promise<void> | undefined;
  #releases = 0;

  constructor(config: Rules['config'] & { paths: { state: string } }) {
    const stored = readState(config.paths.state);
    const usable = typeof stored === 'object' ? stored : undefined;
    this.#path = config.paths.state;
    this.#config = config;
    this.problem = typeof stored === 'string' ? stored : undefined;
    this.focus = usable?.focus;
    this.run = usable?.run;
    this.#records = new Map(usable?.beads.map((record) => [record.id, record]));
  }

  get records(): ReadonlyMap<string, BeadRecord> {
    return this.#records;
  }

  get claimed(): BeadRecord[] {
    return this.#records.values().filter(claimOf).toArray();
  }

  /** Grows whenever a bead becomes free to be picked. What was read from the tracker before is out of date then. */
  get releases(): number {
    return this.#releases;
  }

  record(id: string): BeadRecord {
    return this.#records.get(id) ?? newRecord(id);
  }

  /** The record changes at once. The promise says when that is on the disk; wait for it before acting on the change. */
  apply(id: string, outcome: BeadOutcome): Promise<void> {
    const rules = { config: this.#config, now: Date.now(), newId: crypto.randomUUID() };
    const record = transition(this.record(id), outcome, rules);
    if (claimOf(record) === undefined) this.#releases++;
    if (record.stage.kind === 'closed') this.#records.delete(id);
    this.#records.set(id, record);
    if (record.stage.kind === 'closed') this.#forgetOldest();
    return this.save();
  }

  /** Adds to what the run has cost. It is saved with the next change. */
  noteCost(usd: number, guessed: boolean): void {
    if (this.run === undefined) return;
    this.run.costUsd += usd;
    this.run.costIsGuess ||= guessed || undefined;
  }

  /** For a bead that a person has finished. */
  forget(id: string): void {
    const record = this.record(id);
    if (claimOf(record) === undefined && record.stage.kind !== 'closed') this.#records.delete(id);
  }

  /** Moves an unusable file out of the way, and gives a message that names its new place. */
  setAside(): string | undefined {
    if (this.problem === undefined) return undefined;
    const file = landingPath(this.#path);
    const kept = `${file}.set-aside-${new Date().toISOString().replaceAll(':', '')}`;
    renameSync(file, kept);
    return `The state file ${this.#path} ${this.problem}. It is kept as ${kept}, and a new one is started.`;
  }

  /** Resolves when all changes so far are on the disk. Calls share the next write, until it starts. */
  save(): Promise<void> {
    if (this.#saving !== undefined) return this.#saving;
    this.#saving = this.#inTurn(async () => {
      await new Promise(setImmediate);
      this.#saving = undefined;
      const { focus, run } = this;
      const stored: StoredState = { format: FORMAT, version: VERSION, focus, run, beads: [...this.#records.values()] };
      await writeDurably(this.#path, `${JSON.stringify(stored)}\n`).catch((error: unknown) => {
        throw new Error(`The state file ${this.#path} cannot be written: ${messageOf(error)}`);
      });
    });
    // A caller that need not wait leaves a failure to the next one that does.
    this.#saving.catch(() => {});
    return this.#saving;
  }

  /** The file does not grow with the backlog. */
  #forgetOldest(): void {
    const closed = this.#records.values().filter(({ stage }) => stage.kind === 'closed');
    for (const { id } of closed.toArray().slice(0, -KEPT_CLOSED)) this.#records.delete(id);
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
  return StoredState.safeParse(value.version === 1 ? fromVersion1(value) : value).data ?? 'is damaged';
}
