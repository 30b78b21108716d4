import { fillTemplate } from '../../support/template.ts';
import type { SessionSpec } from '../../runners/session.ts';
import type { BeadDetail } from '../../tracker/tracker.ts';
import type { WorkingRecord } from '../bead/record.ts';
import { showBead, unheard } from './bead-text.ts';
import { promptText } from './prompt.ts';

const AS_IN_CI = 'They run with `CI=true`. Set that too when you run them, or a test runner may wait for changes.';

/** What is the same in the prompts of all beads. */
export interface PromptSettings {
  template: string;
  label: string;
  gates: string[];
  /** The landing branch. */
  branch: string;
}

/** What the agent is told at a step: all of it for a new session, and only the news for one that is resumed. */
export function sessionPrompts(
  settings: PromptSettings,
  { lastError, conflicts, head, attempt }: WorkingRecord,
  { bead, brief }: { bead: BeadDetail; brief?: string },
): Pick<SessionSpec, 'prompt' | 'resume'> {
  const { step, sessionId, heard } = attempt;
  const Branch = settings.branch;
  const clash =
    conflicts.length > 0 && promptText('conflicts', { Files: conflicts.map((file) => `- ${file}`).join('\n') });
  const news =
    step === 'repair'
      ? promptText('repair', {
          Branch,
          Problem:
            paragraphs(problemOf(attempt, Branch), clash) || 'It no longer conflicts; check that it still works.',
        })
      : paragraphs(clash, step === 'follow_up' && promptText('follow-up'));
  const prompt = paragraphs(
    assignment(settings, bead),
    brief,
    lastError === undefined
      ? head !== undefined && promptText('earlier-work', { Branch })
      : promptText('earlier-attempt', { Branch, Error: lastError }),
    news,
  );
  if (sessionId === undefined) return { prompt };
  const goOn = (step === 'work' || step === 'continue') && promptText('continue');
  return { prompt, resume: { sessionId, prompt: paragraphs(goOn, news, beadUpdate(bead, heard)) } };
}

/** What people have written in the bead since the agent heard it, or an empty text. */
export function beadUpdate(bead: BeadDetail, heard: string[] | undefined): string {
  const Text = unheard(bead, heard);
  return Text && promptText('bead-update', { Text });
}

/** Without a problem of the landing's, it is the latest warning. */
function problemOf({ problem, warned = [], leftOut = [] }: WorkingRecord['attempt'], Branch: string): string {
  if (problem !== undefined) return problem;
  if (warned.at(-1) === 'left_out') return promptText('left-out', { Files: leftOut.join('\n') });
  return warned.at(-1) === 'empty' ? promptText('empty-close', { Branch }) : '';
}

/** The task from the template, then the whole bead and how to close it, which a custom prompt may leave out. */
function assignment({ template, label, gates }: PromptSettings, bead: BeadDetail): string {
  const task = fillTemplate(template, {
    BeadID: bead.id,
    BeadTitle: bead.title,
    BeadDescription: bead.description,
    BeadParent: bead.parent ?? '',
    Label: label,
  });
  const quoted = gates.map((gate) => `\`${gate}\``).join(', ');
  return promptText('assignment', {
    Task: task.trim(),
    ID: bead.id,
    Bead: showBead(bead),
    Gates: quoted && `Before your work lands, these gates must pass: ${quoted}. ${AS_IN_CI}`,
  }).trimEnd();
}

function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}
