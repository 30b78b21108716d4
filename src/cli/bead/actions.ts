import type { Command } from 'commander';
import { UsageError } from '../../support/errors.ts';
import { oneLine } from '../../support/text.ts';
import { personName } from '../../tracker/claims.ts';
import { findId } from '../../tracker/find-id.ts';
import { readLimit, readPriority, splitList } from '../../tracker/flag-values.ts';
import { beadJson, formatBeads } from '../../tracker/format.ts';
import { listBeads } from '../../tracker/list.ts';
import { openProjectTracker } from '../../tracker/open.ts';
import {
  type Backlog,
  type Bead,
  type BeadChange,
  requireBead,
  type Tracker,
  noSuchBead,
} from '../../tracker/tracker.ts';
import { loadProject } from '../load-project.ts';
import { note, print, printJson } from '../output.ts';
import { type FieldOptions, readFields, readStatus } from './fields.ts';

type Flags<Text extends string, List extends string, Switch extends string = never> = Partial<
  Record<Text, string> & Record<List, string[]> & Record<Switch | 'json', boolean>
>;

type AddOptions = FieldOptions & Flags<never, 'labels' | 'label'>;
type ListOptions = Flags<
  'assignee' | 'parent' | 'limit',
  'status' | 'type' | 'priority' | 'label',
  'all' | 'ready' | 'blocked' | 'unassigned'
>;
type UpdateOptions = FieldOptions &
  Flags<'appendNotes' | 'comment', 'addLabel' | 'labels' | 'removeLabel' | 'setLabels' | 'removeDep', 'claim'>;

export async function add(command: Command, words: string[]): Promise<void> {
  const options = command.opts<AddOptions>();
  if (options.title !== undefined && words.length > 0)
    throw new UsageError('Give the title once: with --title or without.');
  const title = (options.title ?? words.join(' ')).trim();
  if (title === '') throw new UsageError('A bead needs a title: atari bead add "Fix the login form".');
  const { tracker, backlog } = await open(command, { create: true });
  const { addDependencies: dependencies, deferUntil, ...fields } = await readFields(options, backlog);
  const labels = splitList([...(options.labels ?? []), ...(options.label ?? [])]);
  const id = await tracker.create({ ...fields, title, labels, dependencies, deferUntil: deferUntil ?? undefined });
  if (options.json) printJson(beadJson(await requireBead(tracker, id), backlog.beads));
  else print(id);
}

export async function list(command: Command, words: string[]): Promise<void> {
  const options = command.opts<ListOptions>();
  if (options.ready && options.blocked) throw new UsageError('Give --ready or --blocked, not both.');
  const { backlog } = await open(command);
  const entries = (values: string[] | undefined): string[] | undefined => values && splitList(values);
  const beads = listBeads(backlog, {
    all: options.all,
    readiness: options.ready ? 'ready' : options.blocked ? 'waiting' : undefined,
    status: entries(options.status)?.map((status) => readStatus(status, backlog)),
    type: entries(options.type)?.map((type) => type.toLowerCase()),
    priority: entries(options.priority)?.map(readPriority),
    labels: entries(options.label),
    assignee: options.unassigned ? '' : options.assignee,
    parent: options.parent && findId(options.parent, backlog),
    text: words.length > 0 ? words.join(' ') : undefined,
    limit: options.limit === undefined ? undefined : readLimit(options.limit),
  });
  printBeads(command, beads, backlog);
}

export async function show(command: Command, typed: string[]): Promise<void> {
  const { tracker, backlog } = await open(command);
  const details = await Promise.all(findIds(typed, backlog).map((id) => requireBead(tracker, id)));
  printBeads(command, details, backlog);
}

export async function update(command: Command, typed: string[]): Promise<void> {
  const options = command.opts<UpdateOptions>();
  if (Object.keys(options).every((name) => name === 'json')) {
    throw new UsageError('Say what to change, such as --priority 1. `atari bead update --help` lists the flags.');
  }
  const { tracker, backlog } = await open(command);
  const ids = findIds(typed, backlog);
  const fields = await readFields(options, backlog);
  const { appendNotes, comment, claim, setLabels } = options;
  const addLabels = splitList([setLabels, options.addLabel, options.labels].flatMap((labels) => labels ?? []));
  for (const id of ids) {
    const bead = await requireBead(tracker, id);
    const change: BeadChange = {
      ...fields,
      comment,
      addLabels,
      removeLabels: setLabels ? bead.labels : splitList(options.removeLabel ?? []),
      removeDependencies: splitList(options.removeDep ?? []).map((target) => findEdge(bead, target, backlog)),
    };
    if (appendNotes) change.notes = [fields.notes ?? bead.notes, appendNotes].filter(Boolean).join('\n');
    if (claim) Object.assign(change, { status: 'in_progress', assignee: fields.assignee || personName() });
    const expected = claim ? { status: 'open', assignee: bead.assignee && change.assignee } : undefined;
    if (!(await tracker.update(id, change, expected))) {
      throw claim ? new UsageError(`Cannot claim ${id}: it is not open, or someone else has it.`) : noSuchBead(id);
    }
    note(oneLine(`Updated ${id}: ${fields.title ?? bead.title}`));
  }
  await printChanged(command, tracker, ids);
}

export async function close(command: Command, typed: string[]): Promise<void> {
  const { reason } = command.opts<{ reason?: string }>();
  const { tracker, backlog } = await open(command);
  const ids = findIds(typed, backlog);
  const closeOne = async (id: string): Promise<void> => {
    const { title, status } = backlog.beads.get(id) as Bead;
    if (status === 'closed') return note(oneLine(`${id} is closed already.`));
    if (!(await tracker.update(id, { status: 'closed', closeReason: reason }))) throw noSuchBead(id);
    note(oneLine(`Closed ${id}: ${title}`));
  };
  await Promise.all(ids.map(closeOne));
  await printChanged(command, tracker, ids);
}

async function open(command: Command, { create = false } = {}): Promise<{ tracker: Tracker; backlog: Backlog }> {
  const project = loadProject(command);
  const tracker = await openProjectTracker(project, { actor: personName(), create });
  return { tracker, backlog: await tracker.read() };
}

function findIds(typed: string[], backlog: Backlog): string[] {
  return [...new Set(typed.map((id) => findId(id, backlog)))];
}

/** The target of an edge need not exist any more. */
function findEdge(bead: Bead, typed: string, backlog: Backlog): string {
  const has = (target: string): boolean => bead.dependencies.some(({ id }) => id === target);
  const id = has(typed) ? typed : findId(typed, backlog);
  if (!has(id)) throw new UsageError(`${bead.id} does not depend on ${id}.`);
  return id;
}

async function printChanged(command: Command, tracker: Tracker, ids: string[]): Promise<void> {
  if (command.opts().json) printBeads(command, await Promise.all(ids.map((id) => requireBead(tracker, id))));
}

function printBeads(command: Command, beads: Bead[], backlog?: Backlog): void {
  if (command.opts().json) printJson(beads.map((bead) => beadJson(bead, backlog?.beads)));
  else (beads.length === 0 ? note : print)(formatBeads(beads, false, backlog?.beads));
}
