// What a pull request says: to people, and in a note to a later run that has no state.
import * as z from 'zod';
import type { PullRequest } from '../../forge/records.ts';
import { defuse, splitNote, withNote } from '../../forge/text.ts';
import { clip, formatUsd, oneLine } from '../../support/text.ts';

const PullNote = z.object({
  /** The latest commit that we pushed. */
  head: z.string().optional(),
  /** What each bead in it has cost. */
  costs: z.record(z.string(), z.number()).default({}),
  repairs: z.number().default(0),
  heard: z.array(z.string()).optional(),
  /** The newest request for changes that a commit has answered. */
  answered: z.number().default(0),
});
export type PullNote = z.infer<typeof PullNote>;

export interface PullFacts {
  summary: string;
  gates: string[];
  /** The issue that the merge is to close. */
  closes?: number;
}

const SUMMARY_LIMIT = 30_000;

export function noteOf(pull: PullRequest | undefined): PullNote {
  return splitNote(pull?.body ?? '', PullNote).note ?? PullNote.parse({});
}

export function pullTitle(title: string): string {
  return defuse(oneLine(title, 200));
}

export function pullBody({ summary, gates, closes }: PullFacts, note: PullNote): string {
  const cost = Object.values(note.costs).reduce((sum, usd) => sum + usd, 0);
  const commands = gates.map((gate) => `    ${oneLine(gate, 500)}`).join('\n');
  const passed = gates.length === 0 ? 'No gate has checked this work.' : `These gates passed:\n\n${commands}`;
  const text = defuse([clip(summary.trim(), SUMMARY_LIMIT), passed, `Cost: ${formatUsd(cost)}`].join('\n\n').trim());
  // It comes first, where no open code fence of the summary's can swallow it.
  return withNote(closes === undefined ? text : `Closes #${closes}\n\n${text}`, note);
}
