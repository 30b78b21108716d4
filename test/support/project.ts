// A throw-away home folder and git project, and the real command run in it. Shared by tests and benchmarks.
import { type ChildProcess, execFileSync, spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { findProgram } from './needs.ts';

export const ATARI = join(import.meta.dirname, '../../bin/atari.js');

const toolFolders = ['git', 'npm', 'bwrap', 'socat'].flatMap((name) => findProgram(name) ?? []).map(dirname);
const PATH = [...new Set([dirname(process.execPath), ...toolFolders, '/usr/bin', '/bin'])].join(':');

export interface Run {
  code: number | null;
  signal: string | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcess;
  /** What it has printed so far. */
  output: { stdout: string; stderr: string };
  done: Promise<Run>;
}

export interface RunOptions {
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string;
  /** Another copy of atari than this checkout's. */
  program?: string;
}

export class Project {
  /** Holds the project, the home folder and anything else that a test makes. */
  readonly top = realpathSync(mkdtempSync(join(tmpdir(), 'atari-')));
  readonly home = join(this.top, 'home');
  readonly root: string;
  /** Built from nothing, so that no credential or setting of this machine takes part. */
  readonly env: Record<string, string>;
  readonly #running = new Set<Running>();

  constructor({ name = 'project', git = true, files = { 'README.md': '# Sample\n' } as Record<string, string> } = {}) {
    this.root = join(this.top, name);
    const temporary = join(this.top, 't');
    for (const folder of [this.root, this.home, temporary]) mkdirSync(folder, { recursive: true });
    this.env = {
      PATH,
      HOME: this.home,
      TMPDIR: temporary,
      GIT_CONFIG_NOSYSTEM: '1',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      npm_config_update_notifier: 'false',
    };
    this.write(files);
    if (!git) return;
    this.git('init', '-q', '-b', 'main');
    // A commit of many files would leave a git process behind.
    this.git('config', 'gc.auto', '0');
    this.git('config', 'user.name', 'Test User');
    this.git('config', 'user.email', 'test@example.invalid');
    this.commit('Start');
  }

  path(name: string) {
    return name.startsWith('/') ? name : join(this.root, name);
  }

  write(files: Record<string, string | Buffer>) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), content);
    }
  }

  read(name: string) {
    return readFileSync(this.path(name), 'utf8');
  }

  has(name: string) {
    return existsSync(this.path(name));
  }

  /** The records of a JSON-lines file; none if it is missing. */
  lines(name: string): any[] {
    const lines = this.has(name) ? this.read(name).split('\n') : [];
    return lines.filter((line) => line.trimEnd().endsWith('}')).map((line) => JSON.parse(line));
  }

  git(...args: string[]) {
    return this.gitWithInput('', ...args);
  }

  gitWithInput(input: string, ...args: string[]) {
    const options = {
      input,
      cwd: this.root,
      env: this.env,
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: 2 ** 28,
    } as const;
    return execFileSync('git', args, options).trimEnd();
  }

  commit(message: string, files: Record<string, string> = {}) {
    this.write(files);
    this.git('add', '-A');
    this.git('commit', '-q', '--allow-empty', '-m', message);
  }

  configure(config: object) {
    this.write({ '.atari/config.yaml': stringify(config) });
  }

  /** Writes the built-in tracker. Records need only an id; later ones are younger. */
  setBeads(beads: object[]) {
    this.write({ '.beads/issues.jsonl': beads.map((bead, index) => `${beadLine(bead, index)}\n`).join('') });
  }

  bead(id: string) {
    return this.lines('.beads/issues.jsonl').find((bead) => bead.id === id);
  }

  /** Logs in to a scripted model as a gateway. */
  useModel(model: { url: string }) {
    Object.assign(this.env, { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_AUTH_TOKEN: 'dummy-gateway-token' });
  }

  start(args: string[], { env, cwd = this.root, input, program = ATARI }: RunOptions = {}): Running {
    const child = spawn(process.execPath, [program, ...args], { cwd, env: { ...this.env, ...env } });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
    child.stdin.on('error', () => {}).end(input);
    const done = new Promise<Run>((resolve) =>
      child.on('close', (code, signal) => resolve({ code, signal, ...output })),
    );
    const running = { child, output, done };
    this.#running.add(running);
    return running;
  }

  run(args: string[], options?: RunOptions) {
    return this.start(args, options).done;
  }

  /** Ends what was started here, a daemon included, and deletes everything. */
  async remove() {
    for (const { child } of this.#running) child.kill('SIGKILL');
    await Promise.all([...this.#running].map(({ done }) => done));
    if (this.has('.atari/atari.pid')) await this.run(['stop', '--force']);
    spawnSync('chmod', ['-R', 'u+w', this.top], { stdio: 'ignore' });
    rmSync(this.top, { recursive: true, force: true, maxRetries: 10 });
  }
}

/** `needs` and `parent` are shorthands for `blocks` and `parent-child` edges. */
export function beadLine({ needs = [], parent, ...bead }: any, index = 0) {
  const time = new Date(Date.UTC(2026, 0, 1) + index * 1000).toISOString();
  const edge = (type: string) => (target: string) => ({ issue_id: bead.id, depends_on_id: target, type });
  const dependencies = [...needs.map(edge('blocks')), ...(parent ? [edge('parent-child')(parent)] : [])];
  return JSON.stringify({
    id: bead.id,
    title: `Task ${bead.id}`,
    status: 'open',
    priority: 2,
    issue_type: 'task',
    created_at: time,
    updated_at: time,
    ...(dependencies.length > 0 && { dependencies }),
    ...bead,
  });
}

/** Waits until `probe` gives something truthy, and returns that. */
export async function until<T>(probe: () => T | Promise<T>, timeoutMs = 60_000): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  while (Date.now() < deadline) {
    const value = await probe();
    if (value) return value;
    await sleep(25);
  }
  throw new Error(`Timed out waiting for ${probe.toString()}`);
}
