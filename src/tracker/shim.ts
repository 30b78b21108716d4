// In an agent's shell, `br` and `bd` only forward their arguments. This turns them into a request to the coordinator.
import { UsageError } from '../support/errors.ts';
import { readDependency, readLimit, readPriority, splitList } from './flag-values.ts';
import type { BeadFilter } from './list.ts';
import { toStatus } from './record.ts';
import { ShimArgs } from './shim-args.ts';
import type { NewBead } from './tracker.ts';

export { beadJson, formatBeads } from './format.ts';
export { listBeads } from './list.ts';

type ShimRequest =
  | { kind: 'ready' }
  /** Answer with `listBeads(backlog, call)`. */
  | ({ kind: 'list' } & BeadFilter)
  | { kind: 'show'; ids: string[] }
  | { kind: 'claim'; id: string }
  | { kind: 'close'; ids: string[]; reason: string }
  | { kind: 'release'; id: string; reason: string }
  | { kind: 'comment'; id: string; text: string }
  /** With `idOnly`, print just the new id. With `json`, br prints one object and not a list: see `beadJson`. */
  | { kind: 'create'; bead: NewBead; idOnly: boolean }
  /** Print the text and succeed. */
  | { kind: 'noop'; text: string }
  /** Print the text as an error. */
  | { kind: 'unsupported'; text: string };

export type ShimCall = ShimRequest & { json: boolean };

const USAGE = `In this session, br and bd pass requests to atari, which keeps the tracker.
  ready                          the bead that you are to work on
  show ID, list, search TEXT     read beads
  comments add ID TEXT           leave a note
  create TITLE -d TEXT           file work that you found (also -t, -p, -l, --parent, --deps TYPE:ID)
  close ID --reason TEXT         ask for your bead to be closed once its work has passed the gates and landed
  update ID --status open --notes TEXT    give your bead back, and say why`;

const HELP = new Set(['', 'help', 'version', 'prime', 'onboard', 'quickstart', 'info', 'where', 'robot-docs']);
const UPKEEP = new Set(['sync', 'init', 'doctor', 'hooks', 'dolt', 'daemon', 'flush', 'epic close-eligible']);
const GROUPS = new Set(['dep', 'label', 'epic']);
const WRITES = new Set(['claim', 'close', 'release', 'comment', 'create']);

/** Never throws: arguments that make no sense give `unsupported`, with what to do instead. */
export function parseShimCall(argv: string[]): ShimCall {
  const args = new ShimArgs(argv);
  const json = args.has('json') || args.has('robot') || args.text('format') === 'json';
  try {
    const request = toRequest(args);
    const dropped = WRITES.has(request.kind) ? args.unread() : [];
    if (dropped.length > 0) throw new UsageError(`Nothing was done: leave out --${dropped.join(', --')}.`);
    if (request.kind === 'noop' && json) return { kind: 'noop', text: JSON.stringify({ message: request.text }), json };
    return { ...request, json };
  } catch (error) {
    if (error instanceof UsageError) return { kind: 'unsupported', text: `${error.message}\n${USAGE}`, json };
    throw error;
  }
}

function toRequest(args: ShimArgs): ShimRequest {
  const nameLength = GROUPS.has(args.words[0] ?? '') ? 2 : 1;
  const command = args.words.slice(0, nameLength).join(' ');
  const words = args.words.slice(nameLength);
  if (HELP.has(command) || args.has('help')) return { kind: 'noop', text: USAGE };
  if (UPKEEP.has(command)) return { kind: 'noop', text: 'Nothing to do: atari keeps the tracker up to date.' };
  switch (command) {
    case 'ready':
      return { kind: 'ready' };
    case 'list':
    case 'ls':
      return { kind: 'list', ...toFilter(args) };
    case 'blocked':
      return { kind: 'list', ...toFilter(args), readiness: 'waiting' };
    case 'search':
      return { kind: 'list', ...toFilter(args), all: true, text: words.join(' ') };
    case 'children':
      return { kind: 'list', ...toFilter(args), all: true, parent: needIds(words)[0] };
    case 'epic status':
      return { kind: 'list', type: ['epic'] };
    case 'show':
    case 'view':
    case 'dep list':
    case 'dep tree':
    case 'label list':
      return { kind: 'show', ids: needIds([...words, ...args.texts('id')]) };
    case 'claim':
      return { kind: 'claim', id: needId(words) };
    case 'update':
      return toUpdate(args, words);
    case 'close':
    case 'done':
      return { kind: 'close', ids: needIds(words), reason: notesOf(args) };
    case 'defer':
    case 'unclaim':
      args.accept('until');
      return { kind: 'release', id: needId(words), reason: notesOf(args) };
    case 'comment':
    case 'comments':
    case 'note':
      return toComment(args, words);
    case 'create':
    case 'new':
    case 'add':
    case 'q':
      return { kind: 'create', bead: toNewBead(args, words), idOnly: command === 'q' || args.has('silent') };
    case 'dep add':
      throw new UsageError('Dependencies cannot be changed here. Give --deps or --parent to create, or leave a note.');
    default:
      throw new UsageError(`"${command}" is not available here. If the tracker needs such a change, leave a note.`);
  }
}

function toFilter(args: ShimArgs): BeadFilter {
  const status = args.list('status')?.map(toStatus);
  const limit = args.text('limit');
  return {
    status: status?.includes('all') ? undefined : status,
    all: args.has('all') || status?.includes('all') === true,
    type: args.list('type')?.map((type) => type.toLowerCase()),
    priority: args.list('priority')?.map(readPriority),
    labels: args.list('label', 'labels'),
    anyLabel: args.list('label-any'),
    assignee: args.has('unassigned') || args.has('no-assignee') ? '' : args.text('assignee'),
    parent: args.text('parent'),
    text: args.text('title', 'title-contains'),
    readiness: args.has('ready') ? 'ready' : undefined,
    limit: limit === undefined ? undefined : readLimit(limit),
  };
}

function toUpdate(args: ShimArgs, words: string[]): ShimRequest {
  const status = toStatus(args.text('status') ?? (args.has('claim') ? 'in_progress' : ''));
  const notes = notesOf(args);
  // The coordinator sets and restores the assignee along with the status.
  if (status !== '') args.accept('claim', 'assignee', 'defer');
  if (status === 'closed' || status === 'done') return { kind: 'close', ids: needIds(words), reason: notes };
  const id = needId(words);
  if (['open', 'blocked', 'deferred'].includes(status)) return { kind: 'release', id, reason: notes };
  if (status !== '' && status !== 'in_progress') throw new UsageError(`The status "${status}" cannot be set here.`);
  // The bead was claimed before its session began, so of a claim with notes only the notes are news.
  if (notes !== '') return { kind: 'comment', id, text: notes };
  if (status === '') throw new UsageError('Only the status and notes can be updated here. For the rest, leave a note.');
  return { kind: 'claim', id };
}

function toComment(args: ShimArgs, words: string[]): ShimRequest {
  const [id, ...rest] = words[0] === 'add' || words[0] === 'list' ? words.slice(1) : words;
  const text = [rest.join(' '), notesOf(args)].filter(Boolean).join('\n\n');
  if (text !== '' && words[0] !== 'list') return { kind: 'comment', id: needId([id ?? '']), text };
  if (words[0] === 'add' || args.unread().length > 0) throw new UsageError('Give the comment itself as an argument.');
  return { kind: 'show', ids: needIds([id ?? '']) };
}

function toNewBead(args: ShimArgs, words: string[]): NewBead {
  const priority = args.text('priority');
  // The project's settings decide the status of beads that agents file.
  args.accept('status');
  const bead: NewBead = {
    title: (args.text('title') ?? words.join(' ')).trim(),
    description: args.text('description', 'body', 'message'),
    design: args.text('design'),
    acceptanceCriteria: args.text('acceptance', 'acceptance-criteria'),
    notes: args.text('notes'),
    type: args.text('type')?.toLowerCase(),
    priority: priority === undefined ? undefined : readPriority(priority),
    assignee: args.text('assignee'),
    labels: args.list('label', 'labels'),
    parent: args.text('parent'),
    externalRef: args.text('external-ref'),
    dependencies: args.list('deps')?.map(readDependency),
  };
  if (bead.title === '') throw new UsageError('Give the new bead a title.');
  return Object.fromEntries(Object.entries(bead).filter(([, value]) => value !== undefined)) as unknown as NewBead;
}

function notesOf(args: ShimArgs): string {
  return args.texts('reason', 'message', 'comment', 'text', 'notes', 'append-notes').join('\n\n');
}

function needIds(words: string[]): string[] {
  const ids = splitList(words);
  if (ids.length === 0 || ids.some((id) => /\s/.test(id)))
    throw new UsageError('Name the bead by its id, and give any text with a flag such as --reason.');
  return ids;
}

function needId(words: string[]): string {
  const [id = '', ...others] = needIds(words);
  if (others.length > 0) throw new UsageError('Name one bead at a time.');
  return id;
}
