import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UsageError } from '../../support/errors.ts';
import { type Environment, type ProcessResult, runProcess } from '../../support/process.ts';
import { formatDuration, oneLine } from '../../support/text.ts';
import { lockTracker } from '../lock.ts';
import { type RecordFields, isObject } from '../record.ts';

export interface ProgramSettings {
  name: 'br' | 'bd';
  path: string;
  root: string;
  folder: string;
  env: Environment;
  actor: string;
  timeoutMs: number;
}

/** Flags are given as `--name=value` and operands after `--`, so that no text is taken for a flag. */
export interface ProgramCall {
  command: string;
  flags?: string[];
  operands?: string[];
  actor?: string;
}

/** The program answered, and said no. */
export class RefusedCallError extends UsageError {}

/** The program printed something that is not JSON. */
export class NotJsonError extends UsageError {}

export const MAX_TRIES = 3;

/** br's exit codes for a fault of its own, of its database and of the disk. bd exits 1 for everything. */
const BR_FAULTS = [1, 2, 8];
const PASSING = /\b(locked|busy|deadlock|timeout|timed out)\b|"retryable":\s*true/i;

/** The user's own br or bd. */
export class TrackerProgram {
  readonly name: ProgramSettings['name'];
  readonly folder: string;
  readonly actor: string;
  readonly #settings: ProgramSettings;

  constructor(settings: ProgramSettings) {
    this.name = settings.name;
    this.folder = settings.folder;
    this.actor = settings.actor;
    this.#settings = settings;
  }

  /** Gives what it printed. No two calls overlap, across atari's processes too, as both programs lose writes then. */
  async run({ command, flags = [], operands = [], actor = this.actor }: ProgramCall): Promise<string> {
    const { name, path, root, folder, timeoutMs } = this.#settings;
    const args = [...command.split(' '), '--json', `--actor=${actor}`, ...flags];
    if (operands.length > 0) args.push('--', ...operands);
    const env = { BD_DISABLE_METRICS: '1', ...this.#settings.env, BEADS_DIR: folder, NO_COLOR: '1' };
    // To bd, this value means "read the text from stdin".
    const input = flags.some((flag) => flag.endsWith('=-')) ? '-' : '';
    const lock = await lockTracker(folder, timeoutMs * (MAX_TRIES + 1));
    const result = await runProcess(path, args, { cwd: root, env, timeoutMs, input })
      .catch((error: unknown) => {
        throw new UsageError(`Cannot run ${path}: ${messageOf(error)}.`);
      })
      .finally(() => lock.release());
    if (result.code === 0) return result.stdout;
    const call = `\`${name} ${command}\``;
    if (result.timedOut) throw new Error(`${call} gave no answer in ${formatDuration(timeoutMs)} (tracker.timeout).`);
    const message = `${call} failed: ${complaintOf(result)}`;
    const isFault = result.code === null || (name === 'br' && BR_FAULTS.includes(result.code));
    throw isFault || PASSING.test(result.stderr + result.stdout) ? new Error(message) : new RefusedCallError(message);
  }

  /** The records that a call prints, from every page. */
  async rows(call: ProgramCall): Promise<RecordFields[]> {
    let rows: RecordFields[] = [];
    for (;;) {
      const offset = rows.length === 0 ? [] : [`--offset=${rows.length}`];
      const page = this.#parse(call, await this.run({ ...call, flags: [...(call.flags ?? []), ...offset] }));
      rows = rows.concat(page.rows);
      if (!page.hasMore && rows.length >= page.total) return rows;
      if (page.rows.length === 0) throw new Error(`\`${this.name} ${call.command}\` stopped at ${rows.length} rows.`);
    }
  }

  #parse({ command }: ProgramCall, stdout: string): { rows: RecordFields[]; total: number; hasMore: boolean } {
    const advice = `Check that \`${this.name} ${command} --json\` works in this project`;
    const message = `\`${this.name} ${command}\` printed something unexpected. ${advice}: ${oneLine(stdout, 200)}`;
    let value: unknown;
    try {
      value = JSON.parse(stdout);
    } catch {
      throw new NotJsonError(message);
    }
    if (isObject(value) && 'data' in value) value = value.data;
    const envelope = isObject(value) ? value : {};
    const rows: unknown = 'id' in envelope ? [value] : 'issues' in envelope ? (envelope.issues ?? []) : (value ?? []);
    if (!Array.isArray(rows) || !rows.every(isObject)) throw new UsageError(message);
    return { rows, total: Number(envelope.total) || 0, hasMore: envelope.has_more === true };
  }
}

/** Runs something that is safe to repeat, until it works or needs a person. */
export async function withRetries<T>(work: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (error instanceof UsageError || tries >= MAX_TRIES) throw error;
      await pauseAfter(tries);
    }
  }
}

export function pauseAfter(tries: number): Promise<void> {
  return sleep(100 * tries ** 2);
}

/** The message in the JSON error, on either stream and after any log lines, or else the text itself. */
function complaintOf({ code, stdout, stderr }: ProcessResult): string {
  const quoted = /"(?:message|error)":\s*"((?:[^"\\]|\\.){1,2000})"/.exec(stderr + stdout)?.[1];
  const text = quoted?.replace(/\\(["\\])/g, '$1') ?? (stderr.trim() || stdout);
  return oneLine(text, 500) || (code === null ? 'it was killed' : `exit code ${code}`);
}
