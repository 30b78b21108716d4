import { basename } from 'node:path';
import type { AtariEvent } from '../../events/event.ts';
import type { Bead } from '../../tracker/tracker.ts';
import type { BeadRecord } from '../bead/record.ts';
import { listRuns, type StoredRun } from '../history/files.ts';
import { readChanges } from './changes.ts';
import { failedBeads, filedBeads, finishedBeads, flakyGates, problemsIn } from './entries.ts';
import type { BeadEffort, DrainReport } from './report.ts';
import { costsOf, effortsOf, runOf, spansOf } from './timeline.ts';

const DAY_MS = 24 * 3_600_000;
/** All diffs together have about this many lines, so that a long night's page stays quick. */
const DIFF_LINES = 20_000;
const FEWEST_DIFF_LINES = 10;

export interface ReportSources {
  root: string;
  statePath: string;
  beads: ReadonlyMap<string, Bead>;
  records: ReadonlyMap<string, BeadRecord>;
  needsYou: DrainReport['needs_you'];
  /** Asked only if the latest run has not said that it stopped. */
  isRunning(this: void): Promise<boolean>;
  isConfidential(this: void, bead: Bead): boolean;
  mask(this: void, text: string): string;
}

export interface ReportRequest {
  /** By default a day ago, or if no drain has run since, the start of the latest run. */
  since: number | undefined;
  now: number;
  /** The most lines of one bead's diff. */
  diffLines: number;
}

export async function buildDrainReport(sources: ReportSources, request: ReportRequest): Promise<DrainReport> {
  const { root, beads, records, mask } = sources;
  const stored = listRuns(sources.statePath);
  const latest = stored.findLast((run) => runOf(run.events()) !== undefined);
  const isLive = latest !== undefined && runOf(latest.events())?.state === 'cut_off' && (await sources.isRunning());
  const live = isLive ? latest : undefined;
  const until = new Date(request.now).toISOString();
  const nowFor = (run: StoredRun): string | undefined => (run === live ? until : undefined);
  const sinceMs = request.since ?? defaultSince(isLive ? undefined : latest, request.now);
  const since = new Date(sinceMs).toISOString();
  const recent = stored.filter((run) => run === live || run.writtenAt >= sinceMs);

  const eventsOf = (runs: StoredRun[]): AtariEvent[] => runs.flatMap((run) => run.events());
  const spansIn = (runs: StoredRun[]): DrainReport['timeline'] =>
    runs.flatMap((run) => spansOf(run.events(), nowFor(run)));
  const [seen, spans] = [eventsOf(recent), spansIn(recent)];
  const efforts = effortsOf(seen, spans);
  const beganEarlier = ([id, { cost_usd }]: [string, BeadEffort]): boolean =>
    (records.get(id)?.costUsd ?? 0) > cost_usd + 1e-9;
  const all = efforts.entries().some(beganEarlier) ? eventsOf(stored) : seen;
  const past = { events: all, efforts: all === seen ? efforts : effortsOf(all, spansIn(stored)), since };

  const finished = finishedBeads(past, sources);
  const landed = finished.filter(({ commit }) => commit !== undefined);
  const shown = landed.flatMap(({ commit, confidential }) => (confidential ? [] : (commit ?? [])));
  const mostLines = Math.min(request.diffLines, Math.max(FEWEST_DIFF_LINES, Math.floor(DIFF_LINES / shown.length)));
  const changes = await readChanges(root, shown, { mostLines, mask });
  const events = seen.filter(({ timestamp }) => timestamp >= since);
  const inPeriod = <T extends { start: string; end: string }>(span: T | undefined): T[] =>
    span === undefined || span.end < since ? [] : [{ ...span, start: span.start < since ? since : span.start }];
  return {
    version: 1,
    project: basename(root),
    since,
    until,
    needs_you: sources.needsYou,
    landed: landed.map((bead) => ({ ...bead, files: (!bead.confidential && changes.get(bead.commit ?? '')) || [] })),
    no_change: finished.filter(({ commit }) => commit === undefined),
    failed: failedBeads(past, beads),
    flaky_gates: flakyGates(events),
    filed: filedBeads(events, beads),
    problems: problemsIn(events),
    runs: recent.flatMap((run) => inPeriod(runOf(run.events(), nowFor(run)))),
    timeline: spans.flatMap(inPeriod),
    ...costsOf(
      recent.map((run) => run.events()),
      since,
    ),
  };
}

function defaultSince(latest: StoredRun | undefined, now: number): number {
  const run = latest && runOf(latest.events());
  return run !== undefined && Date.parse(run.end) < now - DAY_MS ? Date.parse(run.start) : now - DAY_MS;
}
