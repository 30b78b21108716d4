import { existsSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { type Work, Works, workSchema } from '../pipeline/work.ts';
import { type Audit, groundSchema, type Run, runSchema } from '../runs/run.ts';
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

  totals(run: Run): { usd: number; failed: number } {
    const sql = "SELECT total(usd), total(state = 'failed') FROM works WHERE run = ?";
    const [[usd, failed] = [0, 0]] = this.database.read(sql, [run.id], (row) =>
      z.tuple([z.number(), z.number()]).parse(row),
    );
    return { usd, failed };
  }

  load(run: Run): Audit {
    const [ground] = this.database.read('SELECT (SELECT body FROM grounds WHERE run = ?)', [run.id], ([body]) =>
      groundSchema.parse(JSON.parse(gunzipSync(body as Buffer).toString())),
    ) as [Audit['ground']];
    const works = this.database.read(
      'SELECT body FROM works WHERE run = ? ORDER BY number',
      [run.id],
      json(workSchema),
    );
    return { run, ground, works: new Works(works) };
  }

  create({ run, ground, works }: Audit): void {
    const packed = gzipSync(JSON.stringify(ground), { level: 1 });
    this.database.atomically(() => {
      this.database.write('INSERT INTO runs (id, repo, body) VALUES (?, ?, ?)', [
        run.id,
        run.repo,
        JSON.stringify(run),
      ]);
      this.database.write('INSERT INTO grounds VALUES (?, ?)', [run.id, packed]);
      for (const work of works.all) this.#putWork(run, work);
    });
  }

  saveRun(run: Run): void {
    this.database.write('UPDATE runs SET body = ? WHERE id = ?', [JSON.stringify(run), run.id]);
  }

  saveWorks(run: Run, works: Work[]): void {
    this.database.atomically(() => works.forEach((work) => this.#putWork(run, work)));
  }

  #putWork(run: Run, work: Work): void {
    this.database.write(
      `INSERT INTO works (run, id, state, usd, body) VALUES (?, ?, ?, ?, ?)
       ON CONFLICT (run, id) DO UPDATE SET state = excluded.state, usd = excluded.usd, body = excluded.body`,
      [run.id, work.id, work.state, work.costUsd, JSON.stringify(work)],
    );
  }
}
