// A lane for each worker, and the cost beneath them, on one axis. The time between two runs is left out of it.
import { type Content, html, type Markup } from '../../../html/markup.ts';
import { clip, formatDuration } from '../../../support/text.ts';
import type { DrainReport, ReportedRun, TimeSpan } from '../report.ts';
import { coveredBy, lengthOf } from '../timeline.ts';
import * as say from '../wording.ts';
import { anchorOf } from './beads.ts';

const TICKS = [0, 0.25, 0.5, 0.75, 1];
/** In hundredths of the width. A shorter span would not be seen. */
const NARROWEST = 0.12;
const LEGEND = {
  working: 'Working',
  repair: 'Repair or review',
  gates: 'Gates',
  failed: 'Failed gate',
  waiting: 'Waiting',
};

export function timeChart(report: DrainReport): Markup {
  const { runs, timeline } = report;
  const axis = new RunAxis(runs);
  const titles = new Map([...report.landed, ...report.no_change, ...report.failed].map(({ id, title }) => [id, title]));
  const breaks = runs.slice(1).map(({ start }) => axis.place(start).toFixed(2));
  const lane = (label: string, spans: TimeSpan[], totals: Content): Markup => html`
    <div class="lane"><b>${label}</b>
      <svg class="track">${spans.map((span) => block(span, axis, titles))}${breaks.map((x) => html`<line x1="${x}%" x2="${x}%" y2="100%"/>`)}</svg>
      <span class="totals">${totals}</span>
    </div>`;
  const total = (kind: string, ms: number): Markup =>
    html`<span class="key ${kind}" title="${kind}">${formatDuration(ms)}</span>`;
  const [working = [], gates = [], holds = []] = ['working', 'gates', 'hold'].map((kind) =>
    timeline.filter((span) => span.kind === kind),
  );
  const workers = say.workerTimes(report).map((time) =>
    lane(
      `Worker ${time.worker}`,
      [...gates, ...working].filter((span) => span.workers.includes(time.worker)),
      (['working', 'gates', 'waiting'] as const).map((kind) => total(kind, time[kind])),
    ),
  );
  const legend = Object.entries({ ...LEGEND, ...(holds.length > 0 && { hold: 'On hold' }) });
  return html`<div class="card chart">
    <p class="legend">${legend.map(([kind, label]) => html`<span class="key ${kind}">${label}</span>`)}</p>
    ${workers}
    ${gates.length > 0 && lane('All gates', gates, total('gates', coveredBy(gates)))}
    ${holds.length > 0 && lane('On hold', holds, total('hold', coveredBy(holds)))}
    ${report.cost_usd > 0 && costCurve(report, axis)}
    <div class="lane"><p class="ticks">${TICKS.map((share) => html`<span>${axis.label(share)}</span>`)}</p></div>
    ${breaks.length > 0 && html`<p class="remark">A line marks the start of another run. The time between runs is left out.</p>`}
  </div>`;
}

function block(span: TimeSpan, axis: RunAxis, titles: Map<string, string>): Content {
  const { kind, note, bead_ids } = span;
  const [from, to] = [axis.place(span.start), axis.place(span.end)];
  if (to === from) return undefined;
  const isRepair = kind === 'working' && /^(repair|review|recheck)$/.test(note);
  const tone = isRepair ? 'repair' : kind === 'gates' && note === 'failed' ? 'failed' : kind;
  const [id = ''] = bead_ids;
  const about = bead_ids.length === 1 ? `${id} ${titles.get(id) ?? ''}` : bead_ids.join(', ');
  const what = `${kind === 'gates' ? `gates ${note}` : note}, ${formatDuration(lengthOf(span))} from ${say.moment(span.start)}`;
  const width = Math.max(NARROWEST, to - from).toFixed(2);
  const rect = html`<rect class="${tone}" x="${from.toFixed(2)}%" width="${width}%" height="100%"><title>${clip(`${about}\n${what}`.trim(), 300)}</title></rect>`;
  return kind === 'working' && titles.has(id) ? html`<a href="#${anchorOf(id)}" tabindex="-1">${rect}</a>` : rect;
}

function costCurve(report: DrainReport, axis: RunAxis): Markup {
  const steps = report.cost_over_time.map(
    ({ at, cost_usd }) => `H${axis.place(at).toFixed(2)}V${(100 - (98 * cost_usd) / report.cost_usd).toFixed(2)}`,
  );
  const line = `M0 100${steps.join('')}H100`;
  return html`<div class="lane"><b>Cost</b>
    <svg class="cost" viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="The cost over time"><path class="area" d="${line}V100Z"/><path class="curve" d="${line}"/></svg>
    <span class="totals sum">${say.money(report)}</span>
  </div>`;
}

class RunAxis {
  readonly #runs: { start: number; length: number; before: number }[] = [];
  #length = 0;

  constructor(runs: ReportedRun[]) {
    for (const run of runs) {
      this.#runs.push({ start: Date.parse(run.start), length: lengthOf(run), before: this.#length });
      this.#length += lengthOf(run);
    }
  }

  /** From 0 to 100. */
  place(at: string): number {
    const time = Date.parse(at);
    const run = this.#runs.findLast(({ start }) => start <= time);
    return run === undefined ? 0 : (100 * (run.before + Math.min(run.length, time - run.start))) / (this.#length || 1);
  }

  label(share: number): string {
    const offset = share * this.#length;
    const { start = 0, before = 0 } = this.#runs.findLast((run) => run.before <= offset) ?? {};
    const [weekday = '', , , , time = ''] = new Date(start + offset - before).toString().split(' ');
    return this.#length < 600_000 ? time : `${weekday} ${time.slice(0, 5)}`;
  }
}
