// The data that each session is given. The prompts explain the fields.
import { clip } from '../../support/text.ts';
import { type Finding, rank } from '../pipeline/findings.ts';
import { type UnreadFile, unreviewed } from '../pipeline/gaps.ts';
import { countLines } from '../pipeline/line-ranges.ts';
import type { Claim, StageTask, StageTaskOf } from '../pipeline/stage-task.ts';
import { type Audit, filesInScope, type RunInputs } from '../runs/run.ts';
import { sweepQuestion } from '../sweep/question.ts';
import type { ReviewInputs } from './review.ts';
import { messageFor, readPrompt } from './session.ts';
import { TASKS_PER_PASS } from './tasks.ts';

const LIST_LIMIT = 300;
/** For all the diffs, or all the descriptions, in one message. */
const TEXT_BUDGET = 60_000;

/** A session's first message. */
export function promptFor(task: StageTask, given: ReviewInputs): string {
  const question = questionFor(task, given);
  const message = messageFor(task.stage, question);
  if (task.stage !== 'hunt') return message;
  // Few hunts have these fields, so the prompt that all of them share does not explain them.
  const notes = readPrompt('hunt-fields')
    .split('\n')
    .filter((note) => Object.keys(question).some((field) => note.startsWith(`- \`${field}\``)));
  const sweep = task.pack && sweepQuestion(task.pack, given.audit.inputs, given.source);
  return [sweep?.guidance, ...notes, message, sweep?.code].filter(Boolean).join('\n\n');
}

function questionFor(task: StageTask, { audit, findings }: ReviewInputs): object {
  const { run, inputs } = audit;
  const subjects = (
    'fingerprints' in task ? task.fingerprints : 'fingerprint' in task ? [task.fingerprint] : []
  ).flatMap((fingerprint) => findings.byKey.get(fingerprint) ?? []);
  const [subject] = subjects;
  const room = Math.max(200, TEXT_BUDGET / subjects.length);
  const changedFiles = inputs.changes?.slice(0, LIST_LIMIT).map(({ path }) => path);
  const sweep = run.sweep && { sweep: true };
  const planning = { task_limit: TASKS_PER_PASS, changed_files: changedFiles, ...sweep };
  switch (task.stage) {
    case 'recon':
      return {
        task_limit: run.maxReconTasks,
        files: listFiles(inputs.changes ? inputs.files : filesInScope(inputs)),
        ...sweep,
        ...(inputs.changes && {
          changed_files: withPatches(inputs.changes.slice(0, LIST_LIMIT)),
          deleted_files: inputs.deleted.slice(0, LIST_LIMIT),
        }),
      };
    case 'hunt':
      return huntQuestion(task, inputs);
    case 'validate':
      return {
        finding: subject && describe(subject.claim, room),
        ...(subject?.rechecked && { from_earlier_audit: true, code_changed: subject.earlier?.stale }),
        ...(subject?.decision && {
          maintainers_decision: { state: subject.decision.state, reason: subject.decision.reason },
        }),
      };
    case 'gapfill': {
      const { gaps, unread } = unreviewed(audit);
      const shown = gaps.slice(0, LIST_LIMIT).map((gap) => ({ ...gap, reason: clip(gap.reason, 300) }));
      return { ...planning, gaps: shown, unread_files: listFiles(unread), hunts_so_far: huntsSoFar(audit) };
    }
    case 'dedupe':
      return { findings: subjects.map(({ claim }) => describe(claim, room)) };
    case 'trace':
      return { finding: subject && describe(subject.claim, room), validation: subject?.validate?.result?.rationale };
    case 'feedback':
      return {
        ...planning,
        findings: subjects.map(({ claim }) => describe(claim, room)),
        hunts_so_far: huntsSoFar(audit),
      };
    case 'report': {
      const reported = findings.groups.flatMap(({ reached }) =>
        reached && !reached.triaged ? { ...reached.claim, severity: reached.severity } : [],
      );
      const withContext = (member: Finding): object => ({
        ...describe(member.claim, room),
        severity: member.severity,
        call_chain: member.trace?.result?.call_chain,
        variants: findings.groups
          .find(({ members }) => members.includes(member))
          ?.members.flatMap(({ claim }) =>
            claim === member.claim ? [] : `${claim.file}:${claim.line_start}: ${clip(claim.title, 120)}`,
          ),
      });
      return {
        findings: subjects.map(withContext),
        all_findings: reported
          .sort((a, b) => rank(a.severity) - rank(b.severity))
          .slice(0, LIST_LIMIT)
          .map(({ severity, title, file }) => `${severity}: ${clip(title, 120)} (${file})`),
      };
    }
  }
}

/** The hunter's confidence is left out, so that it sways no later judgement. */
function describe(claim: Claim, room: number): object {
  const { finding_id, title, file, line_start, line_end, cwe, severity, tool } = claim;
  const texts = { description: clip(claim.description, room), evidence: clip(claim.evidence, room) };
  return { finding_id, title, file, line_start, line_end, cwe, severity, tool, ...texts };
}

function huntQuestion({ task, pack, sweep, result }: StageTaskOf<'hunt'>, { changes }: RunInputs): object {
  const miscited = result?.claims.filter((claim) => claim.miscited !== undefined) ?? [];
  const retry = miscited.length > 0 && { miscited_before: miscited.map((claim) => describe(claim, 2000)) };
  if (pack) return { sweep: true, ...retry };
  const { attack_class, scope_hint, target_files, rationale } = task;
  return {
    task: { attack_class, scope_hint, target_files, rationale },
    ...(sweep.length > 0 && { review_for_every_class: sweep }),
    ...(changes && { changes: withPatches(changes.filter(({ path }) => target_files.includes(path))) }),
    ...retry,
  };
}

function withPatches(changes: NonNullable<RunInputs['changes']>): object[] {
  const room = Math.floor(TEXT_BUDGET / changes.length);
  return changes.map(({ path, patch }) => ({
    path,
    diff: patch ? clip(patch, room) : 'None: treat all of it as new.',
  }));
}

function huntsSoFar({ tasks }: Audit): object[] {
  return tasks
    .of('hunt')
    .filter(({ pack, failure }) => !pack || failure?.refused)
    .slice(-LIST_LIMIT)
    .map(({ task, state, failure }) => ({
      attack_class: task.attack_class,
      scope: clip(task.scope_hint, 160),
      files: task.target_files.slice(0, 10),
      state: failure?.refused ? 'refused' : state === 'pending' ? 'running' : state,
    }));
}

type ListedFile = Omit<UnreadFile, 'unread'> & Partial<UnreadFile>;

function describeFile({ path, lines, unread }: ListedFile): string {
  const ranges = unread && countLines(unread) < lines && unread.map(({ from, to }) => `${from}-${to}`).join(', ');
  return `${path} (${lines} lines${ranges ? `; unread: ${clip(ranges, 200)}` : ''})`;
}

/** Every file of a small tree. A large one is given by folder, as deep as the limit allows. */
function listFiles(files: ListedFile[]): string[] {
  if (files.length <= LIST_LIMIT) return files.map(describeFile);
  let folders = new Map<string, number>();
  for (let depth = 1; depth <= 6; depth++) {
    const deeper = new Map<string, number>();
    for (const { path } of files) {
      const folder = path.split('/').slice(0, -1).slice(0, depth).join('/') || '.';
      deeper.set(folder, (deeper.get(folder) ?? 0) + 1);
    }
    // The largest of many folders say more than all of a few.
    if (deeper.size > LIST_LIMIT && folders.size >= LIST_LIMIT / 10) break;
    folders = deeper;
  }
  const largest = [...folders].sort((a, b) => b[1] - a[1]).slice(0, LIST_LIMIT);
  const rest = folders.size > LIST_LIMIT ? [`and ${folders.size - LIST_LIMIT} more folders`] : [];
  return [...largest.map(([folder, count]) => `${folder}/ (${count} files)`).sort(), ...rest];
}
