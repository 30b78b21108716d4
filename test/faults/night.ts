// One seed's world: a project, a scripted model, and the faults that strike the real command as it runs there.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelReply } from '../../src/demo/model-reply.ts';
import { type Script, type ScriptedModel, startScriptedModel } from '../../src/demo/scripted-model.ts';
import { Project, type Run, type Running, until } from '../support/project.ts';
import { Disk } from './disk.ts';
import { chooser, type Fault, type FaultKind, has, type Plan, type Point } from './plan.ts';

/** Far longer than any run takes, also on a loaded machine. */
const HUNG_MS = 240_000;
const API_STATUSES = [500, 529, 429, 401, 400];

export type Strike = (fault: Fault) => unknown;

export class Night {
  readonly plan: Plan;
  readonly project: Project;
  readonly violations: string[] = [];
  /** The faults that met a running program. */
  readonly struck: Fault[] = [];
  /** What happened, for whoever has to find the cause of a violation. */
  readonly diary: string[] = [];
  /** A job adds the faults that only it knows. */
  readonly strikes: Partial<Record<FaultKind, Strike>>;
  /** Resolves when no disk is full. */
  room: Promise<unknown> = Promise.resolve();
  readonly #disks = new Map<FaultKind, Disk>();
  readonly #passes = { request: 0, 'before-merge': 0, 'after-merge': 0 };
  readonly #due = new Map<Fault, NodeJS.Timeout>();
  /** Faults that came due after a run had ended by itself. They strike in the next run. */
  readonly #missed: Fault[] = [];
  readonly #badReplies: ModelReply[] = [];
  #striking: Promise<unknown> = Promise.resolve();
  #running: Running | undefined;
  #signals: string[] = [];
  #model: ScriptedModel | undefined;

  constructor(plan: Plan, files: Record<string, string>) {
    this.plan = plan;
    this.project = new Project({ files });
    const { root, home, env } = this.project;
    env.CLAUDE_CODE_MAX_RETRIES = '1';
    if (has(plan, 'full-project')) this.#disks.set('full-project', new Disk(root, join(root, '.git/filler')));
    if (has(plan, 'full-home')) this.#disks.set('full-home', new Disk(home, join(home, 'filler')));
    this.strikes = {
      kill: () => this.#signal('SIGKILL'),
      'kill-after-merge': () => this.#signal('SIGKILL'),
      terminate: () => this.#signal('SIGTERM'),
      'kill-agent': () => kill(this.#processes().filter(({ command }) => /claude[^/]*$/.test(command))),
      'api-error': (fault) => this.#spoil(fault, { error: { status: chooser(fault)(API_STATUSES) } }),
      'cut-stream': (fault) => this.#spoil(fault, { text: 'Let me', cut: true }),
      'full-project': (fault) => this.#fill(fault),
      'full-home': (fault) => this.#fill(fault),
    };
  }

  async useScript(script: Script) {
    this.#model = await startScriptedModel(async (request) => {
      const reply = await script(request);
      await this.pass('request');
      return this.#badReplies.shift() ?? reply;
    });
    this.project.useModel(this.#model);
  }

  /** Resolves when the faults that hold the run at this point have struck. */
  async pass(point: Point) {
    const count = ++this.#passes[point];
    for (const fault of this.#missed.splice(0)) this.#strike(fault);
    // So that the run cannot end before a fault's delay does.
    if (point === 'after-merge') for (const fault of this.#due.keys()) this.#strike(fault);
    for (const fault of this.plan.faults.filter((each) => each.at === point && each.count === count)) {
      if (fault.delayMs === 0) this.#strike(fault);
      else this.#due.set(fault, setTimeout(this.#strike, fault.delayMs, fault));
    }
    await this.#striking;
  }

  /** Runs the command to its end, and calls `attend` again and again meanwhile. */
  async run(args: string[], attend: (running: Running) => unknown = () => {}): Promise<Run & { signalled: boolean }> {
    this.note(`atari ${args.join(' ')}`);
    const running = this.project.start(args);
    running.child.stderr?.on('data', (text: string) => this.diary.push(text.trimEnd()));
    this.#running = running;
    this.#signals = [];
    const deadline = Date.now() + HUNG_MS;
    while (isRunning(running)) {
      if (Date.now() > deadline) throw new Error('The command hangs.');
      await Promise.all([attend(running), sleep(25)]);
    }
    const run = await running.done;
    const { code, signal } = run;
    this.note(`ended with ${code ?? signal}`);
    const signalled = this.#signals.includes(signal ?? (code === 143 ? 'SIGTERM' : ''));
    this.check(signalled || [0, 2, 5].includes(code ?? -1), `the command ended with ${code ?? signal}`);
    return { ...run, signalled };
  }

  /** Resolves when every fault that has begun has struck, and the disks have room again. */
  async calm() {
    this.#signals = [];
    await until(() => this.#due.size === 0);
    await this.#striking;
    await this.room;
  }

  suffered(...kinds: FaultKind[]) {
    return has({ faults: this.struck }, ...kinds);
  }

  check(holds: unknown, violation: string) {
    if (holds) return;
    this.violations.push(violation);
    this.note(`VIOLATION: ${violation}`);
  }

  note(text: string) {
    this.diary.push(`-- ${text}`);
  }

  async checkNoProcessIsLeft() {
    await until(() => this.#processes().length === 0, 20_000).catch(() => {});
    for (const { command } of this.#processes()) this.check(false, `a process is left: ${command}`);
  }

  async close() {
    for (const timer of this.#due.values()) clearTimeout(timer);
    kill(this.#processes());
    await this.#model?.close();
    for (const disk of this.#disks.values()) disk.unmount();
    rmSync(this.project.path('.atari/atari.pid'), { force: true });
    await this.project.remove();
  }

  readonly #strike = (fault: Fault) => {
    clearTimeout(this.#due.get(fault));
    this.#due.delete(fault);
    const strike = async () => {
      if (this.#running === undefined || !isRunning(this.#running)) {
        // A program that was killed is about to be started again.
        if (this.#signals.length > 0) this.#due.set(fault, setTimeout(this.#strike, 100, fault));
        else this.#missed.push(fault);
        return;
      }
      this.note(`fault: ${fault.kind} (${fault.at} ${fault.count} + ${fault.delayMs} ms)`);
      this.struck.push(fault);
      await this.strikes[fault.kind]?.(fault);
    };
    this.#striking = this.#striking.then(strike).catch((error) => this.check(false, `the campaign: ${error.stack}`));
  };

  #signal(signal: NodeJS.Signals) {
    this.#signals.push(signal);
    this.#running?.child.kill(signal);
  }

  /** Claude Code gets over one bad reply by itself, and reports several. */
  #spoil({ variant }: Fault, reply: ModelReply) {
    const times = 1 + ((variant >> 8) % 4);
    this.note(`${times} x ${JSON.stringify(reply)}`);
    this.#badReplies.push(...Array.from({ length: times }, () => reply));
  }

  #fill(fault: Fault) {
    const choose = chooser(fault);
    const disk = this.#disks.get(fault.kind);
    disk?.fill(choose([0, 0, 1, 2, 3, 5, 8]));
    this.room = Promise.all([this.room, sleep(choose([300, 1000, 2500]))]).then(() => {
      disk?.free();
      this.note('the disk has room again');
    });
  }

  /** All that the runs started: nothing else has this home folder. */
  #processes() {
    return readdirSync('/proc').flatMap((name) => {
      try {
        const fields = (file: string) => readFileSync(`/proc/${name}/${file}`, 'utf8').split('\0');
        if (!/^\d+$/.test(name) || !fields('environ').includes(`HOME=${this.project.home}`)) return [];
        return [{ pid: Number(name), command: fields('cmdline')[0] ?? '' }];
      } catch {
        // It has just ended, or belongs to another user.
        return [];
      }
    });
  }
}

function isRunning({ child }: Running) {
  return child.exitCode === null && child.signalCode === null;
}

function kill(processes: { pid: number }[]) {
  for (const { pid } of processes) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has just ended.
    }
  }
}
