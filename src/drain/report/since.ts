import { parseDuration } from '../../config/duration.ts';
import { UsageError } from '../../support/errors.ts';
import { oneLine } from '../../support/text.ts';

const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|[+-]\d\d:?\d\d)?)?$/;
const CLOCK = /^([01]?\d|2[0-3]):([0-5]\d)$/;

/** Reads `--since` as milliseconds since the epoch. Without a zone, a time is local. */
export function readSince(typed: string, now: number): number {
  const time = timeOf(typed.trim().toLowerCase(), now);
  const given = `--since ${JSON.stringify(oneLine(typed, 60))}`;
  if (Number.isNaN(time))
    throw new UsageError(
      `${given} is no time. Give one such as 12h, 3d, 18:00, 2027-01-31, "2027-01-31 18:00" or all.`,
    );
  if (time > now) throw new UsageError(`${given} lies in the future.`);
  return Math.max(0, time);
}

function timeOf(text: string, now: number): number {
  if (text === 'all') return 0;
  const [, hours, minutes] = CLOCK.exec(text) ?? [];
  if (hours !== undefined) {
    const time = new Date(now);
    if (time.setHours(Number(hours), Number(minutes), 0, 0) > now) time.setDate(time.getDate() - 1);
    return time.getTime();
  }
  const [, day, clock = '00:00', zone = ''] = MOMENT.exec(text) ?? [];
  if (day === undefined) return now - (parseDuration(text) ?? NaN);
  // Date takes 30 February for a day in March.
  return new Date(day).toJSON()?.startsWith(day) ? Date.parse(`${day}T${clock}${zone.toUpperCase()}`) : NaN;
}
