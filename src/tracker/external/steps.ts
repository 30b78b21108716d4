// The calls that take a bead from what it is to what a change asks. A call that has taken effect drops out of the
// plan, so planning again after a failure repeats nothing.
import { changeEdges, changeLabels } from '../change.ts';
import type { BeadDetail } from '../tracker.ts';
import type { FittedChange } from './fit-texts.ts';
import type { ProgramCall, TrackerProgram } from './program.ts';

type Field = 'title' | 'description' | 'type' | 'priority' | 'assignee' | 'externalRef';

/** What both `create` and `update` take. */
const FLAGS: Record<Field, string> = {
  title: 'title',
  description: 'description',
  type: 'type',
  priority: 'priority',
  assignee: 'assignee',
  externalRef: 'external-ref',
};

export interface IntendedChange {
  change: FittedChange;
  /** The bead before the first call. */
  start: BeadDetail;
}

export function planSteps(
  name: TrackerProgram['name'],
  now: BeadDetail,
  { change, start }: IntendedChange,
): ProgramCall[] {
  const { id } = now;
  const { added, removed } = changeEdges(now.dependencies, change);
  const labels = changeLabels(now.labels, change);
  const step = (command: string, flags: string[], ...operands: string[]): ProgramCall => ({
    command,
    flags,
    operands: [id, ...operands],
  });
  const status = change.status === now.status ? undefined : change.status;
  // Only --claim is a compare-and-swap. It gives the bead to the actor, and fails if it has an assignee.
  const claims = status === 'in_progress' && now.status === 'open' && now.assignee === '' && Boolean(change.assignee);
  const reopens = status !== undefined && now.status === 'closed';
  const flags = updateFlags(name, now, claims ? { ...change, assignee: undefined } : change);
  if (status !== undefined && status !== 'closed' && !claims && !(reopens && status === 'open')) {
    flags.push(`--status=${status}`);
  }
  // Edges and labels come before the status and the deferral, so that a bead is whole by the time it is ready.
  return [
    ...removed.map((edge) => step('dep remove', [], edge.id)),
    ...added.map((edge) => step('dep add', [`--type=${edge.type}`], edge.id)),
    ...now.labels.filter((label) => !labels.includes(label)).map((label) => step('label remove', [], label)),
    ...labels.filter((label) => !now.labels.includes(label)).map((label) => step('label add', [], label)),
    ...(reopens ? [step('reopen', [])] : []),
    ...(claims ? [{ ...step('update', ['--claim']), actor: change.assignee }] : []),
    ...(flags.length > 0 ? [step('update', flags)] : []),
    // The caller has decided: work that has landed is closed even if a blocker was added meanwhile.
    ...(status === 'closed' ? [step('close', ['--force', `--reason=${change.closeReason || 'Closed'}`])] : []),
    ...missingComments(now, start, change.comments).map((text) => step('comments add', [], text)),
  ];
}

/** Creates as much of a bead as both programs can at once. If more must follow, a deferral holds it back. */
export function createCall(change: FittedChange): { call: ProgramCall; isHeld: boolean } {
  const { parent, status, design, acceptanceCriteria, notes, addLabels = [], addDependencies = [] } = change;
  const flags = Object.entries(FLAGS).flatMap(([field, flag]) => {
    const value = change[field as Field] ?? '';
    return value === '' ? [] : `--${flag}=${value}`;
  });
  const labels = addLabels.filter((label) => !/[,"]/.test(label));
  if (labels.length > 0) flags.push(`--labels=${labels.join(',')}`);
  if (parent) flags.push(`--parent=${parent}`);
  // Edges are added afterwards, since `--deps blocks:ID` points one way in br and the other in bd.
  const later = addDependencies.length + change.comments.length + addLabels.length - labels.length;
  const isHeld = later > 0 || status !== 'open' || Boolean(design || acceptanceCriteria || notes);
  const deferUntil = isHeld ? Date.UTC(2099, 0) : change.deferUntil;
  if (deferUntil) flags.push(deferFlag(deferUntil));
  return { call: { command: 'create', flags }, isHeld };
}

export function sameText(a: string | number | undefined, b: string | number | undefined): boolean {
  return String(a ?? '').trim() === String(b ?? '').trim();
}

function updateFlags(name: TrackerProgram['name'], now: BeadDetail, change: FittedChange): string[] {
  const acceptanceCriteria = name === 'br' ? 'acceptance-criteria' : 'acceptance';
  const names = { ...FLAGS, design: 'design', notes: 'notes', acceptanceCriteria };
  const flags = (Object.keys(names) as (keyof typeof names)[])
    .filter((field) => change[field] !== undefined && !sameText(change[field], now[field]))
    .map((field) => `--${names[field]}=${change[field]}`);
  // bd keeps whole seconds.
  const { deferUntil = now.deferUntil } = change;
  if (Math.abs((deferUntil ?? 0) - (now.deferUntil ?? 0)) > 1000) flags.push(deferFlag(deferUntil));
  return flags;
}

function deferFlag(time: number | null | undefined): string {
  return `--defer=${time ? new Date(time).toISOString() : ''}`;
}

/** The same text may have been there before, or be wanted twice, so this counts. */
function missingComments(now: BeadDetail, start: BeadDetail, wanted: string[]): string[] {
  const gained = new Map<string, number>();
  const count = (text: string, by: number): number => {
    const total = (gained.get(text.trim()) ?? 0) + by;
    gained.set(text.trim(), total);
    return total;
  };
  for (const { text } of now.comments) count(text, 1);
  for (const { text } of start.comments) count(text, -1);
  return wanted.filter((text) => count(text, -1) < 0);
}
