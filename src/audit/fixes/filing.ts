import * as z from 'zod';
import { ANSWERS, location, rawClaim } from '../stages/answers.ts';
import { stageSettings } from '../stages/settings.ts';
import { type Database, json } from '../store/database.ts';

/** All that fixing and rechecking a finding need. It stays in the store, since trackers get pushed. */
export const filingSchema = z.object({
  finding: rawClaim.omit({ confidence: true }).extend({
    trace: ANSWERS.trace,
    variants: z.array(location),
    recommendation: z.string().nullable(),
  }),
  /** The audited folder, relative to the top of its checkout. The finding's paths are relative to it. */
  folder: z.string(),
  validate: stageSettings,
  scopeNotes: z.string(),
});
export type Filing = z.infer<typeof filingSchema>;

/** The findings that were filed as beads, by fingerprint. */
export class Filings {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(fingerprint: string): Filing | undefined {
    return this.#database.read('SELECT body FROM filings WHERE fingerprint = ?', [fingerprint], json(filingSchema))[0];
  }

  save(fingerprint: string, filing: Filing): void {
    this.#database.write('INSERT OR REPLACE INTO filings VALUES (?, ?)', [fingerprint, JSON.stringify(filing)]);
  }

  /** What the drain would have written on the finding's bead, oldest first. */
  notes(fingerprint: string): string[] {
    const sql = 'SELECT body FROM notes WHERE fingerprint = ? ORDER BY number';
    return this.#database.read(sql, [fingerprint], json(z.string()));
  }

  addNote(fingerprint: string, text: string): void {
    this.#database.write('INSERT INTO notes (fingerprint, body) VALUES (?, ?)', [fingerprint, JSON.stringify(text)]);
  }
}

/** The finding as the fixing agent and the recheck are shown it. */
export function showFiling({ finding, folder }: Filing): object {
  return { finding, ...(folder !== '' && { finding_paths_are_under: folder }) };
}
