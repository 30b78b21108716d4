// The lists of the report, from the events of the runs that it covers.
import type { AtariEvent } from '../../events/event.ts';
import type { Bead } from '../../tracker/tracker.ts';
import type { BeadRecord } from '../bead/record.ts';
import type { BeadEffort, DrainReport, FailedBead, FinishedBead, FlakyGate, ReportedBead } from './report.ts';
import { noEffort } from './timeline.ts';

type Beads = ReadonlyMap<string, Bead>;

/** The events may begin before `since`, as a bead's attempts do. */
interface Past {
  events: AtariEvent[];
  efforts: ReadonlyMap<string, BeadEffort>;
  since: string;
}

interface Present {
  beads: Beads;
  records: ReadonlyMap<string, BeadRecord>;
  isConfidential(this: void, bead: Bead): boolean;
}

/** In the order of their closing, and without their files. */
export function finishedBeads(past: Past, { beads, records, isConfidential }: Present): FinishedBead[] {
  const failures = failuresIn(past.events);
  const finished = new Map<string, FinishedBead>();
  const latest = new Map<string, FinishedBead>();
  const add = (id: string, at: string, known: Partial<FinishedBead>): void => {
    const bead = beads.get(id);
    const plain = { id, title: bead?.title ?? '', at, summary: '', gated: true, undone: false, files: [] };
    const effort = { ...(past.efforts.get(id) ?? noEffort()), failures: failures.get(id) ?? [] };
    const entry = { ...plain, ...effort, confidential: bead === undefined || isConfidential(bead), ...known };
    // After a kill, a landing may be told twice.
    finished.set(`${id} ${entry.commit}`, entry);
    latest.set(id, entry);
  };
  for (const event of past.events) {
    if (event.type === 'bead.undone') Object.assign(latest.get(event.bead_id) ?? {}, { undone: true });
    if (event.type !== 'bead.landed') continue;
    const { title, summary = '', commit, gated } = event;
    add(event.bead_id, event.timestamp, { title, summary, commit, gated });
  }
  // The state also knows what a full disk kept out of the history, and what version 0.1 landed.
  for (const { id, stage, attempts, costUsd: cost_usd } of records.values())
    if (stage.kind === 'closed' && !latest.has(id))
      add(id, new Date(stage.at).toISOString(), { commit: stage.commit, attempts, cost_usd });
  return [...finished.values()]
    .filter(({ at }) => at >= past.since)
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

/** The beads with an attempt that did not succeed, and no landing after it. */
export function failedBeads({ events, efforts, since }: Past, beads: Beads): FailedBead[] {
  const landedAt = new Map(ofType(events, 'bead.landed').map(({ bead_id, timestamp }) => [bead_id, timestamp]));
  const titles = new Map(ofType(events, 'iteration.start').map(({ bead_id, title }) => [bead_id, title]));
  return [...failuresIn(events)].flatMap(([id, failures]) => {
    const at = failures.at(-1)?.at ?? '';
    if (at < since || at <= (landedAt.get(id) ?? '')) return [];
    const status = beads.get(id)?.status ?? 'deleted';
    return { id, title: titles.get(id) ?? '', at, status, ...(efforts.get(id) ?? noEffort()), failures };
  });
}

export function flakyGates(events: AtariEvent[]): FlakyGate[] {
  return [...Map.groupBy(ofType(events, 'gate.flaky'), ({ command }) => command)].map(([command, flakes]) => ({
    command,
    count: flakes.length,
    bead_ids: [...new Set(flakes.flatMap(({ bead_ids }) => bead_ids))],
    output: flakes.findLast(({ output }) => output)?.output ?? '',
  }));
}

export function filedBeads(events: AtariEvent[], beads: Beads): DrainReport['filed'] {
  return ofType(events, 'bead.filed').map(({ filed_id: id, title, bead_id: by }) => ({
    id,
    title,
    by,
    status: beads.get(id)?.status ?? 'deleted',
  }));
}

export function problemsIn(events: AtariEvent[]): DrainReport['problems'] {
  const problems = new Map<string, DrainReport['problems'][number]>();
  for (const event of events) {
    const isHold = event.type === 'drain.state_changed' && /^(waiting|paused)$/.test(event.to);
    const message = event.type === 'error' ? event.message : isHold ? event.reason : undefined;
    if (message)
      problems.set(message, { message, count: (problems.get(message)?.count ?? 0) + 1, at: event.timestamp });
  }
  return [...problems.values()];
}

function failuresIn(events: AtariEvent[]): Map<string, ReportedBead['failures']> {
  const failures = new Map<string, ReportedBead['failures']>();
  for (const { bead_id, result, reason = '', timestamp: at } of ofType(events, 'iteration.end')) {
    if (result === 'failed' || result === 'released') failures.getOrInsert(bead_id, []).push({ at, reason });
    if (result === 'unlanded')
      failures.getOrInsert(bead_id, []).push({ at, reason: `It could not land, because ${reason}.` });
  }
  return failures;
}

function ofType<Type extends AtariEvent['type']>(
  events: AtariEvent[],
  type: Type,
): Extract<AtariEvent, { type: Type }>[] {
  return events.filter((event): event is Extract<AtariEvent, { type: Type }> => event.type === type);
}
