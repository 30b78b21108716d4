// Where the time and the money went, from the events of each run.
import type { AtariEvent } from '../../events/event.ts';
import type { BeadEffort, DrainReport, ReportedRun, TimeSpan } from './report.ts';

/** `now` is given for the run that is still going on. Otherwise, what a kill left open ends with the last event. */
export function spansOf(events: AtariEvent[], now?: string): TimeSpan[] {
  const spans: TimeSpan[] = [];
  /** Each bead's session, and under '' the hold. */
  const open = new Map<string, TimeSpan>();
  const workerOf = new Map<string, number>();
  const last = now ?? events.at(-1)?.timestamp ?? '';
  const turn = (key: string, at: string, next?: Omit<TimeSpan, 'start' | 'end'>): void => {
    Object.assign(open.get(key) ?? {}, { end: at });
    open.delete(key);
    if (next !== undefined) spans.push(open.getOrInsert(key, { ...next, start: at, end: last }));
  };
  for (const event of events) {
    const { timestamp: at } = event;
    if (event.type === 'session.start') {
      const { bead_id: id, worker = 1, purpose } = event;
      workerOf.set(id, worker);
      turn(id, at, { kind: 'working', bead_ids: [id], workers: [worker], note: purpose });
    } else if (event.type === 'session.end' || event.type === 'iteration.end') turn(event.bead_id, at);
    else if (event.type === 'drain.state_changed') {
      const hold = { kind: 'hold' as const, bead_ids: [], workers: [], note: event.reason ?? event.to };
      turn('', at, isHold(event.to) ? hold : undefined);
    } else if (event.type === 'gate.end') {
      const { bead_ids, duration_ms, passed } = event;
      const workers = [...new Set(bead_ids.flatMap((id) => workerOf.get(id) ?? []))];
      const start = new Date(Date.parse(at) - duration_ms).toISOString();
      spans.push({ kind: 'gates', bead_ids, workers, note: passed ? 'passed' : 'failed', start, end: at });
    }
  }
  return spans;
}

/** Undefined for the events of a single action, such as an approval while no drain ran. */
export function runOf(events: AtariEvent[], now?: string): ReportedRun | undefined {
  const first = events.find((event) => event.type === 'drain.start');
  if (first === undefined && !events.some(({ type }) => type === 'session.start')) return undefined;
  const start = events[0]?.timestamp ?? '';
  const run = {
    start,
    end: events.at(-1)?.timestamp ?? start,
    branch: first?.branch ?? '',
    workers: first?.workers ?? 1,
  };
  const stop = events.findLast((event) => event.type === 'drain.stop');
  if (stop !== undefined) return { ...run, state: 'stopped', reason: stop.reason };
  if (now === undefined) return { ...run, state: 'cut_off' };
  const change = events.findLast((event) => event.type === 'drain.state_changed');
  return change !== undefined && isHold(change.to)
    ? { ...run, end: now, state: 'on_hold', reason: change.reason ?? change.to }
    : { ...run, end: now, state: 'running' };
}

export function effortsOf(events: AtariEvent[], spans: TimeSpan[]): Map<string, BeadEffort> {
  const efforts = new Map<string, BeadEffort>();
  const of = (id: string): BeadEffort => efforts.getOrInsertComputed(id, noEffort);
  for (const event of events) {
    if (event.type === 'iteration.start') of(event.bead_id).attempts = event.attempt;
    if (event.type !== 'turn.complete') continue;
    of(event.bead_id).cost_usd += event.cost_usd;
    of(event.bead_id).cost_guessed ||= event.cost_guessed === true;
  }
  for (const span of spans)
    for (const id of span.bead_ids) of(id)[span.kind === 'gates' ? 'gates_ms' : 'working_ms'] += lengthOf(span);
  return efforts;
}

export function noEffort(): BeadEffort {
  return { attempts: 0, working_ms: 0, gates_ms: 0, cost_usd: 0, cost_guessed: false };
}

const MOST_COST_POINTS = 300;

export function costsOf(
  runs: AtariEvent[][],
  since: string,
): Pick<DrainReport, 'cost_usd' | 'cost_guessed' | 'cost_over_time'> {
  const points: DrainReport['cost_over_time'] = [];
  let [total, guessed] = [0, false];
  for (const events of runs) {
    let ofRun = 0;
    for (const event of events) {
      if (event.type !== 'turn.complete' && event.type !== 'drain.stop') continue;
      // A run's total also holds what was spent beside the beads, as on the observer.
      const usd = event.type === 'drain.stop' ? event.cost_usd - ofRun : event.cost_usd;
      ofRun += usd;
      if (event.timestamp < since || usd < 1e-9) continue;
      total += usd;
      guessed ||= event.cost_guessed === true;
      points.push({ at: event.timestamp, cost_usd: total });
    }
  }
  const step = Math.ceil(points.length / MOST_COST_POINTS);
  const kept = points.filter((_, index) => (points.length - 1 - index) % step === 0);
  return { cost_usd: total, cost_guessed: guessed, cost_over_time: kept };
}

export function lengthOf({ start, end }: { start: string; end: string }): number {
  return Math.max(0, Date.parse(end) - Date.parse(start));
}

/** The time in which at least one of the spans went on. */
export function coveredBy(spans: TimeSpan[]): number {
  let [total, reached] = [0, ''];
  for (const { start, end } of spans.toSorted((a, b) => Date.parse(a.start) - Date.parse(b.start))) {
    total += lengthOf({ start: start > reached ? start : reached, end });
    if (end > reached) reached = end;
  }
  return total;
}

function isHold(state: string): boolean {
  return state === 'waiting' || state === 'paused';
}
