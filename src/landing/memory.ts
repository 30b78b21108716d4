import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';

const MOST_KEYS = 64;
const Stored = z.object({
  version: z.literal(1),
  /** Checks of the landing branch that need not be made again. */
  passed: z.array(z.string()),
  /** Beads whose work has made a gate flaky, so that one pass does not clear them. */
  flakyWork: z.array(z.string()),
});
type List = 'passed' | 'flakyWork';

/** What landing remembers between runs. Losing it only costs gate runs, so trouble with the file is no error. */
export class LandingMemory {
  readonly #folder: string;
  readonly #path: string;

  constructor(folder: string) {
    this.#folder = folder;
    this.#path = join(folder, 'landing.json');
  }

  /** `key` is any JSON value. Only its hash is stored. */
  has(list: List, key: unknown): boolean {
    return this.#read()[list].includes(hash(key));
  }

  set(list: List, key: unknown, present: boolean): void {
    const stored = this.#read();
    const hashed = hash(key);
    if (stored[list].includes(hashed) === present) return;
    stored[list] = present
      ? [...stored[list], hashed].slice(-MOST_KEYS)
      : stored[list].filter((each) => each !== hashed);
    try {
      mkdirSync(this.#folder, { recursive: true });
      writeFileSync(this.#path, JSON.stringify(stored));
    } catch {
      // The check is made again next time.
    }
  }

  #read(): z.output<typeof Stored> {
    try {
      return Stored.parse(JSON.parse(readFileSync(this.#path, 'utf8')));
    } catch {
      return { version: 1, passed: [], flakyWork: [] };
    }
  }
}

function hash(key: unknown): string {
  return createHash('sha256').update(JSON.stringify(key)).digest('hex').slice(0, 32);
}
