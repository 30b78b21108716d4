// A rotated log is named `<log>.<UTC time>`, with `.gz` once it is compressed.
import { readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { codeOf, messageOf, UsageError } from '../support/errors.ts';

const STAMP = /^(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}Z)(\.gz)?$/;

/** The rotated logs, oldest first and without `.gz`, since one may be compressed at any moment. */
export function listBackups(log: string): string[] {
  const prefix = `${basename(log)}.`;
  const stamps = namesIn(dirname(log)).flatMap((name) =>
    name.startsWith(prefix) ? (STAMP.exec(name.slice(prefix.length))?.[1] ?? []) : [],
  );
  return [...new Set(stamps)].sort().map((stamp) => `${log}.${stamp}`);
}

/** Sorts after every existing backup, even if the clock was set back. */
export function nextBackup(log: string): string {
  const newest = listBackups(log)
    .at(-1)
    ?.slice(log.length + 1);
  const taken = Date.parse(newest?.replace(/-(\d\d)-(\d\d)\./, ':$1:$2.') ?? '') || 0;
  return `${log}.${new Date(Math.max(Date.now(), taken + 1)).toISOString().replaceAll(':', '-')}`;
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw new UsageError(`Cannot read the event log's folder ${folder}: ${messageOf(error)}. Check paths.log.`);
  }
}
