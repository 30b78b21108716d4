// A rotated log is named `<log>.<UTC time>`, with `.gz` once it is compressed. If the log is a link, they lie
// beside its target.
import { readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { codeOf, messageOf, UsageError } from '../support/errors.ts';
import { landingPath } from '../support/paths.ts';

const STAMP = /^(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}Z)(\.gz)?$/;

/** The rotated logs, oldest first and without `.gz`, since one may be compressed at any moment. */
export function listBackups(path: string): string[] {
  const { log, names } = lookBeside(path);
  const prefix = `${basename(log)}.`;
  const stamps = names.flatMap((name) =>
    name.startsWith(prefix) ? (STAMP.exec(name.slice(prefix.length))?.[1] ?? []) : [],
  );
  return [...new Set(stamps)].sort().map((stamp) => `${log}.${stamp}`);
}

/** Sorts after every existing backup, even if the clock was set back. */
export function nextBackup(path: string): string {
  const log = landingPath(path);
  const newest = listBackups(log)
    .at(-1)
    ?.slice(log.length + 1);
  const taken = Date.parse(newest?.replace(/-(\d\d)-(\d\d)\./, ':$1:$2.') ?? '') || 0;
  return `${log}.${new Date(Math.max(Date.now(), taken + 1)).toISOString().replaceAll(':', '-')}`;
}

function lookBeside(path: string): { log: string; names: string[] } {
  try {
    const log = landingPath(path);
    return { log, names: readdirSync(dirname(log)) };
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return { log: path, names: [] };
    throw new UsageError(`Cannot read the event log's folder ${dirname(path)}: ${messageOf(error)}. Check paths.log.`);
  }
}
