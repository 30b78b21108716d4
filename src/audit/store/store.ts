import { existsSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { type StageTask, StageTasks, stageTaskSchema } from '../pipeline/stage-task.ts';
import { type Audit, inputsSchema, type Run, runSchema } from '../runs/run.ts';
import { decisionSchema, type TriageDecision } from '../triage/decision.ts';
import { Database, json } from './database.ts';
import { storePath } from './folder.ts';

/** Every run of this user. */
export class Store {
  readonly folder: string;
  readonly database: Database;

  constructor(folder: string) {
    this.folder = folder;
    this.database = new Database(storePath(folder));
  }

  /** For readers, which must not leave an empty store behind. */
  static existing(folder: string): Store | undefined {
    return existsSync(storePath(folder)) ? new Store(folder) : undefined;
  }

  run(id: string): Run | undefined {
    return this.database.read('SELECT body FROM runs WHERE id = ?', [id], json(runSchema))[0];
  }

  /** The newest first; of every checkout unless one is named. */
  runs(limit: number, repo = ''): Run[] {
    const sql = "SELECT body FROM runs WHERE ?1 IN ('', repo) ORDER BY number DESC LIMIT ?2";
    return this.database.read(sql, [repo, limit], json(runSchema));
  }

  totals(run: Run): { usd: number; failed: number; guessed: boolean } {
    const sql = "SELECT total(usd), total(state = 'failed'), total(body ->> 'costGuessed') FROM works WHERE run = ?";
    const [[usd, failed, guesses] = [0, 0, 0]] = this.database.read(sql, [run.id], (row) =>
      z.tuple([z.number(), z.number(), z.number()]).parse(row),
    );
    return { usd, failed, guessed: guesses > 0 };
  }

  load(run: Run): Audit {
    const [inputs] = this.database.read('SELECT (SELECT body FROM grounds WHERE run = ?)', [run.id], ([body]) =>
      inputsSchema.parse(JSON.parse(gunzipSync(body as Buffer).toString())),
    ) as [Audit['inputs']];
    const tasks = this.database.read(
      'SELECT body FROM works WHERE run = ? ORDER BY number',
      [run.id],
      json(stageTaskSchema),
    );
    return { run, inputs, tasks: new StageTasks(tasks), decisions: this.decisions(run.repo) };
  }

  /** The latest triage decision on each finding of a checkout. */
  decisions(repo: string): TriageDecision[] {
    return this.database.read('SELECT body FROM decisions WHERE repo = ?', [repo], json(decisionSchema));
  }

  saveDecisions(repo: string, decisions: TriageDecision[]): void {
    this.database.atomically(() => {
      for (const decision of decisions) {
        const row = [repo, decision.claim.fingerprint, JSON.stringify(decision)];
        this.database.write('INSERT OR REPLACE INTO decisions VALUES (?, ?, ?)', row);
      }
    });
  }

  create({ run, inputs, tasks }: Audit): void {
    const packed = gzipSync(JSON.stringify(inputs), { level: 1 });
    this.database.atomically(() => {
      this.database.write('INSERT INTO runs (id, repo, body) VALUES (?, ?, ?)', [
        run.id,
        run.repo,
        JSON.stringify(run),
      ]);
      this.database.write('INSERT INTO grounds VALUES (?, ?)', [run.id, packed]);
      for (const task of tasks.all) this.#putTask(run, task);
    });
  }

  saveRun(run: Run): void {
    this.database.write('UPDATE runs SET body = ? WHERE id = ?', [JSON.stringify(run), run.id]);
  }

  saveTasks(run: Run, tasks: StageTask[]): void {
    this.database.atomically(() => tasks.forEach((task) => this.#putTask(run, task)));
  }

  #putTask(run: Run, task: StageTask): void {
    this.database.write(
      `INSERT INTO works (run, id, state, usd, body) VALUES (?, ?, ?, ?, ?)
       ON CONFLICT (run, id) DO UPDATE SET state = excluded.state, usd = excluded.usd, body = excluded.body`,
      [run.id, task.id, task.state, task.costUsd, JSON.stringify(task)],
    );
  }
}
