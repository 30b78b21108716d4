// A stand-in for br, which cannot be installed everywhere. It prints what br 0.1.12 prints, or with `later` what newer
// versions do. Its database is a JSON file, read at the start and written at the end, so calls that overlap lose writes.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

const [control, ...argv] = process.argv.slice(2);
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const { later = false, pageSize = Infinity, flush = true, faults = [] } = readJson(join(control, 'switches.json'));
const folder = process.env.BEADS_DIR ?? '.beads';
const issues = new Map(readJson(join(folder, 'beads.db')).map((issue) => [issue.id, issue]));
const now = new Date().toISOString().replace('Z', '123456Z');

const TEXTS = ['title', 'description', 'assignee', 'external-ref', 'type', 'priority', 'defer'];
const COMMANDS = {
  ready: [['limit'], ready],
  list: [['all!', 'limit', ...(later ? ['offset'] : [])], list],
  show: [[], (_flags, ids) => ids.map((id) => detail(find(id)))],
  create: [[...TEXTS, 'labels', 'parent'], create],
  update: [[...TEXTS, 'design', 'acceptance-criteria', 'notes', 'status', 'claim!'], update],
  close: [['reason', 'force!'], close],
  reopen: [[], (_flags, [id]) => [brief(setStatus(find(id), 'open'))]],
  'dep add': [['type'], addEdge],
  'dep remove': [[], removeEdge],
  'label add': [[], (_flags, [id, label]) => setLabel(find(id), label, 'added')],
  'label remove': [[], (_flags, [id, label]) => setLabel(find(id), label, 'removed')],
  'comments add': [[], addComment],
};

const command = [argv[0], argv.slice(0, 2).join(' ')].find((name) => name in COMMANDS);
const log = (entry) =>
  appendFileSync(join(control, 'calls.jsonl'), `${JSON.stringify({ pid: process.pid, ...entry })}\n`);
log({ command, args: argv });
process.on('exit', () => log({ ended: true }));
if (command === undefined) usage(`unrecognized subcommand '${argv[0]}'`);

const [flagNames, run] = COMMANDS[command];
const options = [...flagNames, 'json!', 'actor'].map((name) => [
  name.replace('!', ''),
  { type: name.endsWith('!') ? 'boolean' : 'string' },
]);
let parsed;
try {
  const args = argv.slice(command.split(' ').length);
  parsed = parseArgs({ args, options: Object.fromEntries(options), allowPositionals: true });
} catch (error) {
  usage(error.message);
}
const actor = parsed.values.actor ?? 'someone';
const fault = takeFault();
if (fault === 'fail') fail(2, 'DATABASE_LOCKED', 'Database is locked', true);
if (fault === 'hang') await hang();
const before = JSON.stringify([...issues.values()]);
const result = run(parsed.values, parsed.positionals);
const after = JSON.stringify([...issues.values()]);
if (after !== before && fault !== 'drop') replace('beads.db', after);
const exported = fault === 'drop' ? JSON.parse(before) : [...issues.values()];
if (flush && (after !== before || later))
  replace('issues.jsonl', exported.map((issue) => `${JSON.stringify(issue)}\n`).join(''));
if (fault === 'hang-after-write') await hang();
console.log(fault === 'garbage' ? 'Synced 3 issues' : JSON.stringify(result, null, 2));

function ready({ limit = '20' }) {
  const isReady = (issue) =>
    (issue.status === 'open' || (issue.status === 'in_progress' && !later)) &&
    !(Date.parse(issue.defer_until) > Date.now()) &&
    !issue.pinned &&
    !isBlocked(issue);
  const names = [
    'assignee',
    'created_at',
    'created_by',
    'description',
    'id',
    'issue_type',
    'priority',
    'status',
    'title',
  ];
  const rows = [...issues.values()].filter(isReady).map((issue) => pick(issue, [...names, 'updated_at']));
  return rows.slice(0, Number(limit) || undefined);
}

function list({ all, limit = '50', offset = '0' }) {
  const targets = [...issues.values()].flatMap(({ dependencies = [] }) =>
    dependencies.map((edge) => edge.depends_on_id),
  );
  const rows = [...issues.values()]
    .filter(({ status }) => status !== 'tombstone' && (all || status !== 'closed'))
    .reverse()
    .map(({ labels, dependencies = [], ...issue }) => ({
      ...issue,
      comments: undefined,
      ...(later && labels?.length > 0 && { labels }),
      dependency_count: dependencies.length,
      dependent_count: targets.filter((id) => id === issue.id).length,
    }));
  const page = rows.slice(Number(offset)).slice(0, Math.min(Number(limit) || Infinity, pageSize));
  return later ? { issues: page, total: rows.length, limit: page.length, offset: Number(offset) } : page;
}

function detail({ dependencies = [], ...issue }) {
  const edges = dependencies.map(({ depends_on_id: id, type }) => ({
    ...pick(issues.get(id) ?? { id }, ['id', 'title', 'status', 'priority']),
    dependency_type: type,
  }));
  return { ...issue, ...(edges.length > 0 && { dependencies: edges }) };
}

function create({ labels, parent, ...flags }) {
  let id;
  for (let count = 1; id === undefined || issues.has(id); count++)
    id = parent ? `${find(parent).id}.${count}` : `br-n${count}`;
  const issue = { id, status: 'open', priority: 2, issue_type: 'task', created_at: now, created_by: actor };
  issues.set(id, Object.assign(issue, { source_repo: '.', compaction_level: 0, original_size: 0 }));
  setFields(issue, flags);
  const printed = { ...issue };
  for (const label of labels?.split(',') ?? []) setLabel(issue, label, 'added');
  if (parent) addEdge({ type: 'parent-child' }, [id, parent]);
  return printed;
}

function update({ claim, status, ...flags }, [id]) {
  const issue = find(id);
  if (later && status === 'closed') fail(4, 'VALIDATION_FAILED', 'Use br close');
  if (claim && issue.assignee && issue.assignee !== actor)
    fail(4, 'VALIDATION_FAILED', `Already assigned to ${issue.assignee}`);
  if (claim && later && isBlocked(issue)) fail(4, 'VALIDATION_FAILED', 'Cannot claim a blocked issue');
  setFields(issue, claim ? { ...flags, assignee: actor } : flags);
  return [brief(setStatus(issue, claim ? 'in_progress' : (status ?? issue.status)))];
}

function close({ reason = 'done', force }, [id]) {
  const issue = find(id);
  if (issue.status === 'closed' || (isBlocked(issue) && !force))
    return later ? fail(3, 'NOTHING_TO_DO', 'Skipped') : [];
  Object.assign(issue, { status: 'closed', closed_at: now, close_reason: reason, updated_at: now });
  return [pick(issue, ['id', 'title', 'status', 'closed_at', 'close_reason'])];
}

function addEdge({ type = 'blocks' }, [id, target]) {
  const edge = { issue_id: find(id).id, depends_on_id: find(target).id, type };
  const edges = (find(id).dependencies ??= []);
  if (!edges.some(({ depends_on_id }) => depends_on_id === target)) edges.push(edge);
  return { status: 'ok', ...edge, action: 'added' };
}

function removeEdge(_flags, [id, target]) {
  find(id).dependencies = find(id).dependencies?.filter(({ depends_on_id }) => depends_on_id !== target);
  return { status: 'ok', issue_id: id, depends_on_id: target, action: 'removed' };
}

function setLabel(issue, label, status) {
  if (!/^[\w:-]{1,50}$/.test(label)) fail(4, 'VALIDATION_FAILED', `Invalid label: ${label}`);
  issue.labels = [...(issue.labels ?? []).filter((other) => other !== label), ...(status === 'added' ? [label] : [])];
  return [{ issue_id: issue.id, label, status }];
}

function addComment(_flags, [id, ...words]) {
  const comments = (find(id).comments ??= []);
  comments.push({ id: comments.length + 1, issue_id: id, author: actor, text: words.join(' '), created_at: now });
  return comments.at(-1);
}

function setFields(issue, { json: _json, actor: _actor, ...flags }) {
  for (const [flag, value] of Object.entries(flags)) {
    const name = { type: 'issue_type', defer: 'defer_until' }[flag] ?? flag.replace('-', '_');
    issue[name] = flag === 'priority' ? Number(value) : value || undefined;
  }
  issue.updated_at = now;
}

function setStatus(issue, status) {
  return Object.assign(
    issue,
    { status, updated_at: now },
    status !== 'closed' && { closed_at: undefined, close_reason: undefined },
  );
}

function isBlocked({ dependencies = [] }) {
  return dependencies.some(({ depends_on_id, type }) => {
    const target = issues.get(depends_on_id);
    if (type === 'parent-child') return target !== undefined && isBlocked(target);
    return /blocks|waits-for/.test(type) && target?.status !== 'closed' && target?.status !== 'tombstone';
  });
}

function find(id) {
  const issue = issues.get(id) ?? [...issues.values()].find((other) => other.id.endsWith(`-${id}`));
  return issue ?? fail(3, 'ISSUE_NOT_FOUND', `Issue not found: ${id}`);
}

function brief(issue) {
  return pick(issue, ['id', 'title', 'status', 'priority', 'updated_at']);
}

function pick(issue, names) {
  return Object.fromEntries(names.map((name) => [name, issue[name]]));
}

function replace(name, text) {
  writeFileSync(join(control, `${process.pid}.tmp`), text);
  renameSync(join(control, `${process.pid}.tmp`), join(folder, name));
}

/** Each fault strikes the first call that matches it, and with `always` every one. */
function takeFault() {
  for (const [index, { on, id, effect, always }] of faults.entries()) {
    const used = join(control, `fault-${index}`);
    if (on !== command || (id !== undefined && !argv.includes(id)) || (existsSync(used) && !always)) continue;
    writeFileSync(used, '');
    return effect;
  }
}

/** With a child that holds the pipes, as a hung call may have. Both give up in the end, should nobody kill them. */
function hang() {
  log({ child: spawn('sleep', ['300'], { stdio: 'inherit' }).pid });
  return new Promise(() => setTimeout(() => process.exit(1), 300_000));
}

function fail(exitCode, code, message, retryable = false) {
  if (later) console.error(`${now} ERROR beads_rust: command failed`);
  console.error(JSON.stringify({ error: { code, message, hint: null, retryable, context: {} } }, null, 2));
  process.exit(exitCode);
}

function usage(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}
