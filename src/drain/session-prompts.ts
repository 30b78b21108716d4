import type { SessionSpec } from '../runners/session.ts';
import type { DrainContext } from './context.ts';
import { assignment, promptText } from './prompt.ts';
import type { BeadRecord, Progress } from './state-format.ts';

/** What the agent is told at a step: all of it for a new session, and only the news for one that is resumed. */
export async function sessionPrompts(
  { tracker, guard, template, config, commands, repo }: DrainContext,
  { id, lastError, conflicts }: BeadRecord,
  { progress, hasWork }: { progress: Progress; hasWork: boolean },
): Promise<Pick<SessionSpec, 'prompt' | 'resume'>> {
  const bead = await tracker.show(id);
  if (bead === undefined) throw new Error(`${id} is gone from the tracker.`);
  const { step, sessionId, problem } = progress;
  const Branch = repo.branch;
  const clash =
    conflicts.length > 0 && promptText('conflicts', { Files: conflicts.map((file) => `- ${file}`).join('\n') });
  const news =
    step === 'repair'
      ? promptText('repair', {
          Branch,
          Problem: paragraphs(problem, clash) || 'It no longer conflicts; check that it still works.',
        })
      : paragraphs(clash, step === 'follow_up' && promptText('follow-up'));
  const prompt = paragraphs(
    assignment(template, bead, { label: config.workqueue.label, gates: commands.verify }),
    guard.guards(bead) && guard.brief(bead),
    lastError === undefined
      ? hasWork && promptText('earlier-work', { Branch })
      : promptText('earlier-attempt', { Branch, Error: lastError }),
    news,
  );
  const goOn = (step === 'work' || step === 'continue') && promptText('continue');
  return { prompt, resume: sessionId === undefined ? undefined : { sessionId, prompt: paragraphs(goOn, news) } };
}

function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}
