// The flags that `add` and `update` share, turned into a change.
import { parseDuration } from '../../config/duration.ts';
import { UsageError } from '../../support/errors.ts';
import { MAX_LINE_BYTES } from '../../tracker/builtin/lines.ts';
import { findId } from '../../tracker/find-id.ts';
import { readDependency, readPriority, splitList } from '../../tracker/flag-values.ts';
import { parseTime, toStatus } from '../../tracker/record.ts';
import type { Backlog, BeadChange } from '../../tracker/tracker.ts';
import { readInput } from '../input.ts';

type TextFlag = 'title' | 'description' | 'bodyFile' | 'design' | 'acceptance' | 'notes' | 'externalRef';
type ValueFlag = 'type' | 'priority' | 'status' | 'assignee' | 'parent' | 'defer';
export type FieldOptions = Partial<Record<TextFlag | ValueFlag, string>> & { deps?: string[] };

const BODY_FILE = { name: '--body-file', bytes: MAX_LINE_BYTES, limit: '5 MB for a bead' };
const STATUSES = ['open', 'in_progress', 'blocked', 'deferred', 'closed', 'pinned', 'hooked', 'tombstone'];

export async function readFields(options: FieldOptions, backlog: Backlog): Promise<BeadChange> {
  const { description, bodyFile, priority, status, parent, defer, deps = [] } = options;
  if (description !== undefined && bodyFile !== undefined)
    throw new UsageError('Give --description or --body-file, not both.');
  return {
    title: options.title?.trim(),
    description: bodyFile === undefined ? description : await readInput(bodyFile, BODY_FILE),
    design: options.design,
    acceptanceCriteria: options.acceptance,
    notes: options.notes,
    type: options.type === undefined ? undefined : options.type.trim().toLowerCase() || 'task',
    priority: priority === undefined ? undefined : readPriority(priority),
    status: status === undefined ? undefined : readStatus(status, backlog),
    assignee: options.assignee?.trim(),
    externalRef: options.externalRef,
    parent: parent && findId(parent, backlog),
    deferUntil: defer === undefined ? undefined : readDeferral(defer.trim()),
    addDependencies: splitList(deps)
      .map(readDependency)
      .map(({ id, type }) => ({ id: findId(id, backlog), type })),
  };
}

/** A custom status counts once a bead has it; before that it is likelier a slip that would hide the bead. */
export function readStatus(value: string, { beads }: Backlog): string {
  const status = toStatus(value);
  if (STATUSES.includes(status) || [...beads.values()].some((bead) => bead.status === status)) return status;
  throw new UsageError(`--status ${value}: use open, in_progress, blocked, deferred or closed.`);
}

function readDeferral(value: string): number | null {
  if (value === '') return null;
  if (value.toLowerCase() === 'tomorrow') return new Date().setHours(24, 0, 0, 0);
  const duration = parseDuration(value.replace(/^\+/, ''));
  // A date alone means midnight here, not in Greenwich.
  const time = duration === undefined ? (parseTime(`${value}T00:00`) ?? parseTime(value)) : Date.now() + duration;
  if (time !== undefined && time < Date.UTC(9999, 0)) return time;
  throw new UsageError(`--defer ${value}: use a date like 2027-03-01, a time like 2027-03-01T09:00, tomorrow, or +2d.`);
}
