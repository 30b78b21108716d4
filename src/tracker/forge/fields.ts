// How a bead's fields show on an issue: as labels, as sections of its body, and the rest in a note that is not shown.
import * as z from 'zod';
import type { Issue } from '../../forge/records.ts';
import { defuse, restore, splitNote, withNote } from '../../forge/text.ts';
import { UsageError } from '../../support/errors.ts';
import { ATARI } from '../claims.ts';
import { type Bead, type BeadDetail, DEFAULT_PRIORITY } from '../tracker.ts';

export type LabelFields = Pick<Bead, 'status' | 'assignee' | 'type' | 'priority' | 'labels'>;
export type BodyTexts = Pick<BeadDetail, 'description' | 'design' | 'acceptanceCriteria' | 'notes'>;

const BodyNote = z.object({
  key: z.string().optional(),
  externalRef: z.string().optional(),
  deferUntil: z.number().optional(),
  /** Those for which the forge has no link of its own. */
  edges: z.array(z.object({ id: z.string(), type: z.string() })).optional(),
});
export type BodyNote = z.infer<typeof BodyNote>;

export const CommentNote = z.object({
  key: z.string(),
  by: z.string(),
  isCloseReason: z.boolean().optional(),
  /** The digest of an outsider's issue as it was approved, and whether we wrote its body. */
  approved: z.object({ digest: z.string(), ours: z.boolean() }).optional(),
});
export type CommentNote = z.infer<typeof CommentNote>;

/** It stands for both the status `in_progress` and the assignee `atari`. */
export const CLAIM_LABEL = 'atari:working';
const STATUS = /^atari:(.+)$/i;
const PRIORITY = /^P([0-4])$/i;
const TYPE = /^type: ?(.+)$/i;
const COMMON_TYPES = ['epic', 'bug', 'feature', 'chore'];
const HEADINGS = { design: 'Design', acceptanceCriteria: 'Acceptance criteria', notes: 'Notes' } as const;
/** GitHub's limit for a body or a comment. */
const LONGEST_TEXT = 65_536;

export function idOf(number: number): string {
  return `issue-${number}`;
}

export function numberOf(id: string): number | undefined {
  return Number(/^issue-([1-9]\d{0,9})$/.exec(id)?.[1]) || undefined;
}

export function hasLabel({ labels }: Issue, wanted: string): boolean {
  return labels.some(({ name }) => name.toLowerCase() === wanted.toLowerCase());
}

export function readLabels(issue: Issue): LabelFields {
  const names = issue.labels.map(({ name }) => name).sort();
  const values = (form: RegExp): string[] => names.flatMap((name) => form.exec(name)?.[1]?.toLowerCase() ?? []);
  const isClaimed = hasLabel(issue, CLAIM_LABEL);
  const status = values(STATUS).find((value) => value !== 'working') ?? (isClaimed ? 'in_progress' : 'open');
  const type = values(TYPE)[0] ?? COMMON_TYPES.find((name) => hasLabel(issue, name)) ?? 'task';
  return {
    status: issue.state === 'closed' ? 'closed' : status,
    assignee: isClaimed ? ATARI : (issue.assignees?.[0] ?? ''),
    type: issue.sub_issues_summary?.total ? 'epic' : type,
    priority: Number(values(PRIORITY).sort()[0] ?? DEFAULT_PRIORITY),
    labels: names.filter((name) => ![STATUS, PRIORITY, TYPE].some((form) => form.test(name))),
  };
}

/** The labels that show `to`. Of `names`, those for fields that stay the same are kept as people wrote them. */
export function writeLabels(names: string[], from: Partial<LabelFields>, to: LabelFields): string[] {
  const kept = (form: RegExp): string[] => names.filter((name) => form.test(name));
  const isClaimed = to.status === 'in_progress' && to.assignee === ATARI;
  const status = isClaimed ? [CLAIM_LABEL] : ['open', 'closed'].includes(to.status) ? [] : [`atari:${to.status}`];
  return [
    ...to.labels,
    ...(from.status === to.status && from.assignee === to.assignee ? kept(STATUS) : status),
    ...(from.priority === to.priority ? kept(PRIORITY) : [`P${to.priority}`]),
    ...(from.type === to.type ? kept(TYPE) : [`type:${to.type}`]),
  ];
}

export function readBody(body: string): { texts: BodyTexts; note: BodyNote } {
  const { text, note = {} } = splitNote(body, BodyNote);
  const [description = '', ...rest] = text.split(
    /\n{0,2}<!-- atari:(design|acceptanceCriteria|notes) -->\n(?:## .*\n\n)?/,
  );
  const texts: BodyTexts = { description: restore(description), design: '', acceptanceCriteria: '', notes: '' };
  for (let index = 0; index < rest.length; index += 2)
    texts[rest[index] as keyof BodyTexts] = restore(rest[index + 1] ?? '');
  return { texts, note };
}

export function writeBody(texts: BodyTexts, note: BodyNote): string {
  const sections = Object.entries(HEADINGS).flatMap(([field, heading]) => {
    const text = texts[field as keyof BodyTexts];
    return text === '' ? [] : `<!-- atari:${field} -->\n## ${heading}\n\n${defuse(text)}`;
  });
  return requireFits(withNote([defuse(texts.description), ...sections].join('\n\n'), note));
}

export function writeComment(text: string, note: CommentNote): string {
  return requireFits(withNote(defuse(text.replaceAll('\0', '')), note));
}

function requireFits(text: string): string {
  if (text.length <= LONGEST_TEXT) return text;
  throw new UsageError(
    `A text of ${text.length} characters is over the limit of ${LONGEST_TEXT} for an issue or a comment.`,
  );
}
