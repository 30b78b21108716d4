import { chooseRun, type RunChoice } from '../../audit/runs/choose.ts';
import { decide } from '../../audit/triage/decide.ts';
import { TRIAGE_STATES } from '../../audit/triage/decision.ts';
import { choice, readValue } from '../../config/fields.ts';
import { UsageError } from '../../support/errors.ts';
import { countOf } from '../../support/text.ts';
import { note, print } from '../output.ts';

/** How far back a fingerprint is looked for, past runs that reviewed other changes. */
const RUNS_SEARCHED = 20;
const LONGEST_REASON = 2000;

export function triage(fingerprint: string, flags: RunChoice & { as: string; reason?: string }): void {
  const state = readValue(choice(TRIAGE_STATES), flags.as.trim().replace(/[\s_]+/, '-'), '--as');
  const reason = flags.reason?.trim() ?? '';
  if (reason === '' && state !== 'open') {
    throw new UsageError(`--as ${state} needs --reason TEXT, which later reviews and readers of the report are given.`);
  }
  if (reason.length > LONGEST_REASON) throw new UsageError(`--reason may have at most ${LONGEST_REASON} characters.`);
  const { store, run } = chooseRun(flags, note);
  const older = flags.runId === undefined ? store.runs(RUNS_SEARCHED, run.repo).slice(1) : [];
  const [first, ...variants] = decide(store, [run, ...older], fingerprint, { state, reason });
  store.database.checkpoint();
  print(`Marked ${first}${variants.length > 0 ? ` and ${countOf(variants.length, 'variant')}` : ''} as ${state}.`);
}
