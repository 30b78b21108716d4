// The real scheduler against a fake executor on a virtual clock. Shared by tests and benchmarks.
import { setImmediate as flush } from 'node:timers/promises';
import type { SessionEnd, SessionLink } from '../../../src/runners/session.ts';
import { type Clock, Scheduler, type SchedulerOptions } from '../../../src/audit/pipeline/scheduler.ts';
import { StageTasks, stageTaskSchema } from '../../../src/audit/pipeline/stage-task.ts';
import { buildReport } from '../../../src/audit/report/build.ts';
import { type Stage, STAGES } from '../../../src/audit/report/report.ts';
import type { Audit } from '../../../src/audit/runs/run.ts';
import { reopenFailures } from '../../../src/audit/runs/start.ts';
import { Source } from '../../../src/audit/source.ts';
import { loadSettings, type Settings } from '../../../src/audit/stages/settings.ts';
import type { Executor, SessionJob } from '../../../src/jobs/job.ts';
import { Ledger } from '../../../src/jobs/ledger.ts';

/** What a session does: after `seconds` it gives an answer, and perhaps a repair if that is sent back, or ends without one. */
export type Act = { seconds: number; usd?: number } & ({ answer: unknown; repair?: unknown } | { end: SessionEnd });
export type Model = (stage: Stage, question: any, job: SessionJob) => Act;

export interface Session {
  id: string;
  stage: Stage;
  question: any;
  start: number;
  end?: number;
  answered?: boolean;
  repaired?: boolean;
}

const DEFAULTS = loadSettings();
const FIRST_REPLY_SECONDS = 3;

class MemorySource extends Source {
  readonly texts: Record<string, string[]>;

  constructor(texts: Record<string, string[]>) {
    super('/snapshot', manifestOf(texts));
    this.texts = texts;
  }

  override lines(path: string) {
    return this.texts[path] ?? [];
  }
}

const manifestOf = (texts: Record<string, string[]>) =>
  Object.entries(texts).map(([path, lines]) => ({ path, hash: path, lines: lines.length }));

export class Simulation {
  /** Milliseconds. */
  now = 0;
  readonly sessions: Session[] = [];
  readonly notices: string[] = [];
  audit: Audit;
  readonly source: Source;
  readonly #model: Model;
  /** What the journal holds, which is all that outlives a run. */
  readonly #stored = new Map<string, string>();
  #timers: { at: number; call: () => void }[] = [];

  constructor(texts: Record<string, string[]>, model: Model, loops: Partial<Settings['loops']> = {}) {
    this.source = new MemorySource(texts);
    this.#model = model;
    const run = {
      id: 'simulated',
      uid: 'uid',
      base: null,
      minCoverage: 0,
      globs: { paths: [], exclude: [] },
      against: null,
      scopeNotes: '',
      maxReconTasks: 80,
      settings: { ...DEFAULTS, loops: { ...DEFAULTS.loops, ...loops } },
      models: Object.fromEntries(STAGES.map((stage) => [stage, 'model'])),
    } as Audit['run'];
    const inputs = {
      files: manifestOf(texts),
      leftOut: [],
      context: [],
      removals: [],
      unreviewable: [],
      sweep: [],
      changes: null,
      deleted: [],
      focus: null,
      earlier: [],
    };
    this.audit = { run, inputs, tasks: new StageTasks() };
  }

  /** Starts or resumes the run from the journal. At `killAt` seconds from now, it ends as if by SIGKILL. */
  async run(options: Partial<SchedulerOptions> & { maxUsd?: number; killAt?: number; interruptAt?: number } = {}) {
    this.#reload();
    reopenFailures(this.audit);
    this.#save(this.audit.tasks.all);
    const interrupt = new AbortController();
    const clock: Clock = { now: () => this.now, after: (ms, call) => this.#after(ms, call) };
    const spent = this.audit.tasks.all.reduce((sum, task) => sum + task.costUsd, 0);
    let state: Audit['run']['state'] | undefined;
    let failure: unknown;
    new Scheduler({
      audit: this.audit,
      source: this.source,
      stages: this.audit.run.settings.stages,
      maxConcurrency: Infinity,
      wait: false,
      executor: { runSession: (job, link) => this.#session(job, link), forget() {} } as Partial<Executor> as Executor,
      ledger: new Ledger(options.maxUsd ?? 0, spent),
      journal: { save: (tasks) => this.#save(tasks), log() {}, replay: () => [] },
      clock,
      signal: interrupt.signal,
      onNotice: (text) => this.notices.push(text),
      ...options,
    })
      .run()
      .then(
        (stop) => (state = stop.state),
        (error) => (failure = error),
      );
    if (options.killAt !== undefined) this.#after(options.killAt * 1000, () => (state = 'interrupted'));
    if (options.interruptAt !== undefined) this.#after(options.interruptAt * 1000, () => interrupt.abort());
    for (await flush(); state === undefined; await flush()) {
      if (failure !== undefined) throw failure;
      const next = this.#timers.sort((a, b) => a.at - b.at).shift();
      if (next === undefined) throw new Error('The scheduler waits for nothing.');
      this.now = next.at;
      next.call();
    }
    this.#timers = [];
    this.#reload();
    Object.assign(this.audit.run, { state });
    return buildReport(this.audit);
  }

  of(stage: Stage) {
    return this.sessions.filter((session) => session.stage === stage);
  }

  #save(tasks: { id: string }[]) {
    for (const task of tasks) this.#stored.set(task.id, JSON.stringify(task));
  }

  #reload() {
    const tasks = [...this.#stored.values()].map((text) => stageTaskSchema.parse(JSON.parse(text)));
    this.audit = { ...this.audit, tasks: new StageTasks(tasks) };
  }

  #after(ms: number, call: () => void) {
    const timer = { at: this.now + ms, call };
    this.#timers.push(timer);
    return () => void (this.#timers = this.#timers.filter((other) => other !== timer));
  }

  async #session(job: SessionJob, link: SessionLink) {
    const { prompt } = job.session;
    const stage = /^Do the (\w+)/m.exec(prompt)![1] as Stage;
    const session: Session = {
      id: job.id,
      stage,
      question: JSON.parse(/^\{[^\n]*/m.exec(prompt)![0]),
      start: this.now,
    };
    this.sessions.push(session);
    const act = this.#model(stage, session.question, job);
    if ('answer' in act) {
      this.#after(Math.min(FIRST_REPLY_SECONDS, act.seconds) * 1000, () => link.onEvent({ type: 'reply', turn: 1 }));
    }
    await new Promise<void>((resolve) => {
      this.#after(act.seconds * 1000, resolve);
      link.signal.addEventListener('abort', () => resolve());
    });
    session.end = this.now;
    if (link.signal.aborted) return { end: { kind: 'cancelled' } as const, costUsd: 0, turns: 0, denials: [] };
    await link.ask({ type: 'spend', usd: act.usd ?? 0 });
    let end = 'end' in act ? act.end : undefined;
    if ('answer' in act) {
      let reply = await link.ask({ type: 'answer', value: act.answer });
      session.repaired = !reply.ok && act.repair !== undefined;
      if (session.repaired) reply = await link.ask({ type: 'answer', value: act.repair });
      const { ok, text } = reply;
      session.answered = ok;
      end = ok
        ? { kind: 'finished', text: '', answer: act.answer }
        : { kind: 'no_answer', message: text, lastAnswer: act.answer };
    }
    return { end: end!, costUsd: act.usd ?? 0, turns: 1, denials: [] };
  }
}
