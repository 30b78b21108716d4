// Reads the JSON of one bead, as issues.jsonl holds it and as br and bd print it. This runs for every line at every
// start, so it checks by hand what a schema would take several times as long to load and to check.
import { clip } from '../support/text.ts';
import { type Bead, type BeadDetail, type Comment, DEFAULT_PRIORITY, type Dependency, PARENT_EDGE } from './tracker.ts';

export type RecordFields = Record<string, unknown>;

/** Says what is wrong with a record. The caller knows where it is. */
export class RecordError extends Error {}

/** Most beads have no labels or no edges, so they share one empty list. */
const NONE: never[] = [];
const TIME = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** Undefined for the records that are not beads, such as bd's memories and its schema header. */
export function toBead(value: unknown): Bead | undefined {
  const fields = fieldsOf(value, 'the line');
  if (fields._type === undefined ? '_schema' in fields && !('id' in fields) : word(fields, '_type') !== 'issue') return;
  const id = text(fields, 'id').trim();
  if (id === '') throw new RecordError('it has no "id"');
  const dependencies = listOf(fields.dependencies, toDependency);
  const bead: Bead = {
    id,
    title: text(fields, 'title'),
    status: toStatus(text(fields, 'status')) || 'open',
    type: word(fields, 'issue_type') || word(fields, 'type') || 'task',
    priority: priorityOf(fields.priority),
    assignee: text(fields, 'assignee'),
    labels: listOf(fields.labels, (label) => asText(label, 'labels')),
    createdAt: time(fields, 'created_at') ?? 0,
    parent: dependencies.find(({ type }) => type === PARENT_EDGE)?.id,
    dependencies,
  };
  const parent = bead.parent === undefined ? text(fields, 'parent') : '';
  if (parent !== '')
    Object.assign(bead, { parent, dependencies: [...dependencies, { id: parent, type: PARENT_EDGE }] });
  if (fields.external_ref) bead.externalRef = text(fields, 'external_ref');
  if (fields.defer_until) bead.deferUntil = time(fields, 'defer_until');
  if (isSet(fields.pinned) || isSet(fields.ephemeral) || isSet(fields.is_template)) bead.reference = true;
  return bead;
}

/** Never fails for a record that gave a bead: a text of an odd shape is shown as its JSON. */
export function toDetail(bead: Bead, value: unknown): BeadDetail {
  const fields = fieldsOf(value, 'the line');
  return {
    ...bead,
    description: prose(fields.description),
    design: prose(fields.design),
    acceptanceCriteria: prose(fields.acceptance_criteria),
    notes: prose(fields.notes),
    closeReason: prose(fields.close_reason),
    comments: listOf(fields.comments, toComment),
    updatedAt: parseTime(fields.updated_at),
    closedAt: parseTime(fields.closed_at),
  };
}

export function toDependency(value: unknown): Dependency {
  if (typeof value === 'string') return { id: value, type: 'blocks' };
  const fields = fieldsOf(value, 'an entry of "dependencies"');
  const id = text(fields, 'depends_on_id') || text(fields, 'id');
  if (id === '') throw new RecordError('an entry of "dependencies" has no "depends_on_id"');
  const type = word(fields, 'dependency_type') || word(fields, 'type') || 'blocks';
  return { id: id.trim(), type: type === PARENT_EDGE ? PARENT_EDGE : type.replaceAll('_', '-') };
}

export function toStatus(value: string): string {
  const status = value.trim().toLowerCase();
  return status === 'in-progress' || status === 'in progress' ? 'in_progress' : status;
}

/** Takes 0 to 4 and P0 to P4. */
export function parsePriority(value: string): number | undefined {
  return /^\s*p?[0-4]\s*$/i.test(value) ? Number(value.trim().at(-1)) : undefined;
}

/** Takes RFC 3339 and its usual shortenings, and nothing whose order of day and month is a guess. */
export function parseTime(value: unknown): number | undefined {
  const ms = typeof value === 'string' && TIME.test(value) ? Date.parse(value.replace(/ (?=[Z+-])/i, '')) : NaN;
  return Number.isNaN(ms) ? undefined : ms;
}

export function isObject(value: unknown): value is RecordFields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Names count in any letter case, as they do for bd. */
function fieldsOf(value: unknown, what: string): RecordFields {
  if (!isObject(value)) throw new RecordError(`${what} is not a JSON object`);
  for (const name in value) {
    if (name.charCodeAt(0) > 90) continue;
    return { ...Object.fromEntries(Object.entries(value).map(([key, field]) => [key.toLowerCase(), field])), ...value };
  }
  return value;
}

function listOf<T>(value: unknown, convert: (entry: unknown) => T): T[] {
  if (value === undefined || value === null || value === '') return NONE;
  return Array.isArray(value) ? value.map((entry) => convert(entry)) : [convert(value)];
}

function text(fields: RecordFields, name: string): string {
  return asText(fields[name], name);
}

function word(fields: RecordFields, name: string): string {
  return text(fields, name).trim().toLowerCase();
}

function asText(value: unknown, name: string): string {
  if (typeof value === 'string') return value;
  if (value === undefined || value === null) return '';
  if (typeof value === 'number') return String(value);
  throw wrong(name, value, 'text');
}

function priorityOf(value: unknown): number {
  if (value === 0 || value === 1 || value === 2 || value === 3 || value === 4) return value;
  if (value === undefined || value === null || value === '') return DEFAULT_PRIORITY;
  const priority = typeof value === 'string' ? parsePriority(value) : undefined;
  if (priority === undefined) throw wrong('priority', value, '0 to 4');
  return priority;
}

function time(fields: RecordFields, name: string): number | undefined {
  const value = fields[name];
  const ms = parseTime(value);
  if (ms === undefined && value) throw wrong(name, value, 'a time like 2026-01-31T09:00:00Z');
  return ms;
}

function isSet(flag: unknown): boolean {
  return typeof flag === 'string' ? /^(true|yes|1)$/i.test(flag) : Boolean(flag);
}

function toComment(value: unknown): Comment {
  const fields = isObject(value) ? fieldsOf(value, 'a comment') : { text: value };
  return { author: prose(fields.author), text: prose(fields.text), createdAt: parseTime(fields.created_at) ?? 0 };
}

function prose(value: unknown): string {
  if (value === undefined || value === null) return '';
  if (Array.isArray(value) && value.every((line) => typeof line === 'string')) return value.join('\n');
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function wrong(name: string, value: unknown, expected: string): RecordError {
  return new RecordError(`"${name}" must be ${expected}, not ${clip(JSON.stringify(value), 60)}`);
}
