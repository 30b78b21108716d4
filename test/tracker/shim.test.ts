import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseShimCall } from '../../src/tracker/shim.ts';

/** `+` stands for a blank inside one argument. */
const parse = (line: string) => parseShimCall(line.split(' ').map((word) => word.replaceAll('+', ' ')));

test.each([
  ['ready --json --limit 1 -l auto', { kind: 'ready', json: true }],
  ['--no-daemon --db .beads/beads.db --actor me ready', { kind: 'ready', json: false }],
  ['ready --format json', { kind: 'ready', json: true }],
  [
    'list --status=open,In-Progress -p P1 -l a -l b',
    { status: ['open', 'in_progress'], priority: [1], labels: ['a', 'b'] },
  ],
  ['list --status all -n 5', { kind: 'list', status: undefined, all: true, limit: 5 }],
  ['blocked', { kind: 'list', readiness: 'waiting' }],
  ['search log in', { kind: 'list', text: 'log in' }],
  ['children a-1', { kind: 'list', parent: 'a-1', all: true }],
  ['show a-1 a-2 --json', { kind: 'show', ids: ['a-1', 'a-2'] }],
  ['dep tree a-1', { kind: 'show', ids: ['a-1'] }],
  ['comments a-1', { kind: 'show', ids: ['a-1'] }],
  ['comments list a-1', { kind: 'show', ids: ['a-1'] }],
  ['update a-1 --claim', { kind: 'claim', id: 'a-1' }],
  ['update --claim a-1 --json', { kind: 'claim', id: 'a-1' }],
  ['update a-1 -s in_progress --assignee me', { kind: 'claim', id: 'a-1' }],
  ['update a-1 --claim --notes plan', { kind: 'comment', id: 'a-1', text: 'plan' }],
  ['close a-1 a-2 --reason all+done --suggest-next', { kind: 'close', ids: ['a-1', 'a-2'], reason: 'all done' }],
  ['close a-1 -r --json', { kind: 'close', reason: '--json', json: false }],
  ['close a-1 -r -+one', { kind: 'close', reason: '- one' }],
  ['update a-1 --status=closed --notes done', { kind: 'close', ids: ['a-1'], reason: 'done' }],
  ['update a-1 --status open --assignee= --notes stuck', { kind: 'release', id: 'a-1', reason: 'stuck' }],
  ['update a-1 --status blocked', { kind: 'release', id: 'a-1', reason: '' }],
  ['defer a-1 --until tomorrow', { kind: 'release', id: 'a-1' }],
  ['comments add a-1 two words', { kind: 'comment', id: 'a-1', text: 'two words' }],
  ['comments add a-1 -+a+list', { kind: 'comment', text: '- a list' }],
  ['comments add a-1 --message hi --author me', { kind: 'comment', text: 'hi' }],
  ['comment a-1 hi', { kind: 'comment', id: 'a-1', text: 'hi' }],
  ['update a-1 --append-notes hi', { kind: 'comment', text: 'hi' }],
  ['q Fix+it', { kind: 'create', bead: { title: 'Fix it' }, idOnly: true }],
  ['sync --flush-only', { kind: 'noop' }],
  ['--version', { kind: 'noop' }],
  ['close --help', { kind: 'noop' }],
  ['prime', { kind: 'noop', text: expect.stringContaining('close ID --reason') }],
])('br %s', (line, call) => expect(parse(line)).toMatchObject(call));

test('create takes the fields of a bead', () => {
  const call = parse('create --title=Leak -t Bug -p 1 -d text -l a,b --parent e-1 --deps discovered-from:a-1,a-2');
  const dependencies = [
    { id: 'a-1', type: 'discovered-from' },
    { id: 'a-2', type: 'blocks' },
  ];
  const bead = { title: 'Leak', type: 'bug', priority: 1, description: 'text', labels: ['a', 'b'], parent: 'e-1' };
  expect(call).toStrictEqual({ kind: 'create', bead: { ...bead, dependencies }, idOnly: false, json: false });
});

test.each([
  ['close', 'Name the bead'],
  ['close a-1 all+done', '--reason'],
  ['update a-1 --priority 0', 'Only the status and notes'],
  ['update a-1 --notes hi --add-label x', 'leave out --add-label'],
  ['create x --dry-run', 'leave out --dry-run'],
  ['create x -p high', '--priority high'],
  ['comments add a-1 --file notes.md', 'as an argument'],
  ['dep add a-1 a-2', '--deps'],
  ['delete a-1', '"delete" is not available'],
])('br %s is refused with advice', (line, advice) => {
  expect(parse(line)).toMatchObject({ kind: 'unsupported', text: expect.stringContaining(advice) });
});

test('the answer to a call with --json is JSON', () => {
  const call = parse('sync --json');
  expect(call.kind === 'noop' && JSON.parse(call.text)).toHaveProperty('message');
});

test('any arguments give a call', async () => {
  const known = 'update close create comments add list --status -r -p -- - --__proto__ --constructor=1 a-1'.split(' ');
  const args = fc.array(fc.oneof(fc.constantFrom(...known), fc.string()), { maxLength: 6 });
  await fc.assert(
    fc.property(args, (argv) => typeof parseShimCall(argv).kind === 'string'),
    { seed: 1, numRuns: 2000 },
  );
});
