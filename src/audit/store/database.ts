import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync, type StatementSync } from 'node:sqlite';
import * as z from 'zod';
import { messageOf, UsageError } from '../../support/errors.ts';

/** Format 2 adds a table, and values that a reader of format 1 would take for damage. */
const FORMAT_VERSION = 2;
const BUSY_TIMEOUT_MS = 30_000;
/** SQLITE_CORRUPT and SQLITE_NOTADB. An extended code has one of these in its low byte. */
const DAMAGE_CODES = new Set([11, 26]);

const TABLES = `
  CREATE TABLE IF NOT EXISTS runs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, repo TEXT NOT NULL, body TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS grounds (run TEXT PRIMARY KEY, body BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS works (
    number INTEGER PRIMARY KEY, run TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, usd REAL NOT NULL,
    body TEXT NOT NULL, UNIQUE (run, id));
  CREATE TABLE IF NOT EXISTS filings (fingerprint TEXT PRIMARY KEY, body TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS notes (number INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL, body TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS decisions (
    repo TEXT NOT NULL, fingerprint TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (repo, fingerprint));
`;

type Value = string | number | Buffer;

/** The store was damaged and has been moved aside, so opening it again starts a new one. */
export class DamagedStoreError extends UsageError {}

/** One SQLite file, which several programs may use at once. Nothing else touches SQLite. */
export class Database {
  readonly #path: string;
  readonly #connection: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(path: string) {
    this.#path = path;
    this.#connection = this.#guarded(() => {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      return new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS, returnArrays: true });
    });
    const [version = 0] = this.read('PRAGMA user_version', [], ([value]) => z.int().parse(value));
    if (version > FORMAT_VERSION) {
      throw new UsageError(
        `The audit store ${path} has format ${version}, and this atari knows only format ${FORMAT_VERSION}. ` +
          'Upgrade atari, or set AUDIT_DATA_DIR to another folder.',
      );
    }
    if (version === FORMAT_VERSION) return;
    this.#run('PRAGMA journal_mode = WAL');
    this.atomically(() => this.#run(`${TABLES} PRAGMA user_version = ${FORMAT_VERSION};`));
  }

  /** Reads every page, so that damage shows before a run has paid for anything. */
  verify(): void {
    this.read('PRAGMA quick_check(1)', [], ([verdict]) => z.literal('ok').parse(verdict));
  }

  read<T>(sql: string, values: Value[], parse: (row: unknown[]) => T): T[] {
    const rows = this.#guarded(() => this.#prepare(sql).all(...values)) as unknown as unknown[][];
    try {
      return rows.map(parse);
    } catch {
      throw this.#setAside('part of it cannot be read');
    }
  }

  write(sql: string, values: Value[]): void {
    this.#guarded(() => this.#prepare(sql).run(...values));
  }

  atomically(change: () => void): void {
    this.#run('BEGIN IMMEDIATE');
    try {
      change();
      this.#run('COMMIT');
    } finally {
      if (this.#connection.isTransaction) this.#run('ROLLBACK');
    }
  }

  /** Moves the write-ahead log into the file, so that a copy of the file alone is whole. */
  checkpoint(): void {
    this.#run('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  #run(sql: string): void {
    this.#guarded(() => this.#connection.exec(sql));
  }

  #prepare(sql: string): StatementSync {
    return this.#statements.getOrInsertComputed(sql, () => this.#connection.prepare(sql));
  }

  #guarded<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      const { errcode = 0 } = error as { errcode?: number };
      if (DAMAGE_CODES.has(errcode & 0xff)) throw this.#setAside(messageOf(error));
      throw new UsageError(
        `Cannot use the audit store ${this.#path}: ${messageOf(error)}. Check its disk and permissions, or set AUDIT_DATA_DIR.`,
      );
    }
  }

  #setAside(cause: string): DamagedStoreError {
    const aside = `${this.#path}.damaged-${new Date().toISOString().replace(/\D/g, '')}`;
    for (const suffix of ['-wal', '-shm', '']) {
      if (existsSync(this.#path + suffix)) renameSync(this.#path + suffix, aside + suffix);
    }
    return new DamagedStoreError(
      `The audit store ${this.#path} is damaged (${cause}). It is kept as ${aside}, and new runs go to a new store.`,
    );
  }
}

/** Parses a row whose one column is JSON. */
export function json<T>(schema: z.ZodType<T>): (row: unknown[]) => T {
  return ([body]) => schema.parse(JSON.parse(body as string));
}
