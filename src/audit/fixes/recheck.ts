import { join } from 'node:path';
import type { SessionReply } from '../../runners/session.ts';
import { changedLines, showPatches, snapshotCommit } from '../../git/snapshot-commit.ts';
import type { RunReader } from '../../jobs/ask-reader.ts';
import type { ChangeToCheck, CheckVerdict } from '../../landing/check.ts';
import { withScratch } from '../../support/scratch.ts';
import { Source } from '../source.ts';
import { type StageAnswer, sendBack } from '../stages/answers.ts';
import { findFile, locationProblem } from '../stages/citations.ts';
import { readAnswer } from '../stages/mend.ts';
import { messageFor, stageSession } from '../stages/session.ts';
import { effectiveSettings } from '../stages/settings.ts';
import { type Filing, showFiling } from './filing.ts';

export interface RecheckOptions {
  filing: Filing;
  /** The audit's data folder. */
  folder: string;
  forcedModel?: string;
}

/** Asks Validate's model whether a change removes a finding. Only a `fixed` that cites changed lines passes. */
export async function recheck(
  change: ChangeToCheck,
  runSession: RunReader,
  options: RecheckOptions,
): Promise<CheckVerdict> {
  const { filing, forcedModel } = options;
  return withScratch(join(options.folder, 'rechecks'), async (scratch) => {
    const { folder, manifest, patches } = await snapshotCommit(change, scratch);
    if (patches.size === 0) return { kind: 'rejected', advice: 'Nothing has changed, so the finding is not fixed.' };
    const source = new Source(folder, manifest.files);
    const judge = (value: unknown): StageAnswer<'recheck'> | string => {
      const { answer: data, problems: wrong } = readAnswer('recheck', value);
      if (data === undefined) return sendBack(wrong);
      const problems = data.verdict === 'fixed' ? citationProblems(data, source, patches) : [];
      return problems.length > 0 ? sendBack(problems) : data;
    };
    const prompt = messageFor('recheck', {
      ...showFiling(filing),
      change: showPatches(patches),
    });
    const settings = effectiveSettings(filing.validate, { forcedModel, bash: false });
    const session = { ...stageSession('recheck', settings, filing), prompt };
    const outcome = await runSession(
      { kind: 'session', place: { kind: 'snapshot', folder }, session },
      async (request): Promise<SessionReply> => {
        const judged = request.type === 'answer' ? judge(request.value) : 'A recheck has no such request.';
        return typeof judged === 'string' ? { ok: false, text: judged } : { ok: true, text: '' };
      },
    );
    if (outcome.end.kind !== 'finished') return { kind: 'undecided', end: outcome.end };
    const answer = judge(outcome.end.answer);
    if (typeof answer === 'string') {
      return { kind: 'undecided', end: { kind: 'no_answer', message: answer } };
    }
    if (answer.verdict === 'fixed') return { kind: 'passed' };
    const opening = answer.verdict === 'present' ? 'found that the flaw is still there' : 'could not confirm the fix';
    return { kind: 'rejected', advice: `The recheck ${opening}:\n${answer.rationale}` };
  });
}

function citationProblems(
  { citations }: StageAnswer<'recheck'>,
  source: Source,
  patches: Map<string, string>,
): string[] {
  const cited = citations.map((citation) => ({ ...citation, file: findFile(source, citation.file) }));
  const isEmptied = (file: string): boolean => Boolean(patches.get(file)) && !source.file(file)?.lines;
  const problems = cited.flatMap((citation) =>
    isEmptied(citation.file) ? [] : (locationProblem(source, citation) ?? []),
  );
  const touchesChange = cited.some(
    ({ file, line_start: start, line_end: end }) =>
      isEmptied(file) || changedLines(patches.get(file) ?? '').some((line) => start <= line && line <= end),
  );
  return touchesChange
    ? problems
    : [...problems, 'citations: `fixed` must cite lines that the change added or removed.'];
}
