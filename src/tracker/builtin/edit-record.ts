import { changeEdges, changeLabels, touchesEdges } from '../change.ts';
import { isObject, parseTime, toDependency } from '../record.ts';
import { type Bead, type BeadChange, PARENT_EDGE } from '../tracker.ts';
import { RawObject } from './raw-json.ts';

/** In the order in which br and bd write them. */
const PLAIN_FIELDS = {
  title: 'title',
  description: 'description',
  design: 'design',
  acceptanceCriteria: 'acceptance_criteria',
  notes: 'notes',
  status: 'status',
  priority: 'priority',
  type: 'issue_type',
  assignee: 'assignee',
  externalRef: 'external_ref',
  closeReason: 'close_reason',
} as const;

export interface RecordEdit {
  /** The bead as it is; undefined for a new one. */
  before: Bead | undefined;
  change: BeadChange;
  actor: string;
  now: number;
}

/** Applies a change to the JSON of one bead. Members that it does not concern stay as they are. */
export function editRecord(json: string, { before, change, actor, now }: RecordEdit): string {
  const record = new RawObject(json);
  // br merges whole records by this time, and skips one that is not strictly later.
  const time = new Date(Math.max(now, (parseTime(record.get('updated_at')) ?? 0) + 1)).toISOString();
  const origin = { issue_id: before?.id ?? record.get('id'), created_at: time };
  for (const [key, name] of Object.entries(PLAIN_FIELDS)) {
    const value = change[key as keyof typeof PLAIN_FIELDS];
    if (value !== undefined) record.set(name, value === '' ? undefined : value);
  }
  if (before === undefined) {
    record.set('created_at', time);
    record.set('created_by', actor);
  } else if (record.get('priority') === null) {
    // bd would import a missing priority as the most urgent.
    record.set('priority', before.priority);
  }
  record.set('updated_at', time);
  if (change.status === 'closed') {
    if (before?.status !== 'closed') record.set('closed_at', time);
  } else if (change.status !== undefined) {
    record.set('closed_at', undefined);
    record.set('close_reason', undefined);
  }
  if (change.deferUntil !== undefined) {
    record.set('defer_until', change.deferUntil === null ? undefined : new Date(change.deferUntil).toISOString());
  }
  if (change.addLabels?.length || change.removeLabels?.length) {
    const labels = changeLabels(before?.labels ?? [], change);
    record.set('labels', labels.length === 0 ? undefined : labels);
  }
  if (touchesEdges(change)) editEdges(record, before, change, { ...origin, created_by: actor });
  if (change.comment) {
    const comments = record.entries('comments');
    const comment = { id: nextCommentId(comments, now), ...origin, author: actor, text: change.comment };
    record.setEntries('comments', [...comments, JSON.stringify(comment)]);
  }
  return record.toString();
}

function editEdges(record: RawObject, before: Bead | undefined, change: BeadChange, origin: object): void {
  const { added, removed } = changeEdges(before?.dependencies ?? [], change);
  const kept = record.entries('dependencies').filter((entry) => {
    const edge = toDependency(JSON.parse(entry));
    return !removed.some(({ id, type }) => id === edge.id && type === edge.type);
  });
  const fresh = added.map(({ id, type }) => JSON.stringify({ ...origin, depends_on_id: id, type }));
  record.setEntries('dependencies', [...kept, ...fresh]);
  // Older files name the parent in a member of its own as well.
  if (removed.some(({ type }) => type === PARENT_EDGE)) record.set('parent', undefined);
}

/** br wants integers, which are keys across the whole tracker. The time gives one without a look at the other beads. */
function nextCommentId(comments: string[], now: number): number {
  const last: unknown = JSON.parse(comments.at(-1) ?? 'null');
  const id = isObject(last) && Number.isSafeInteger(last.id) ? Number(last.id) : 0;
  return Math.max(id + 1, now);
}
