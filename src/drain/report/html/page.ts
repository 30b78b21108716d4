import { type Content, html, inline, type Markup, name, prose } from '../../../html/markup.ts';
import { renderPage } from '../../../html/page.ts';
import { packageVersion } from '../../../support/package-files.ts';
import { clip, countOf, formatDuration, plainText } from '../../../support/text.ts';
import type { DrainReport, FlakyGate } from '../report.ts';
import { lengthOf } from '../timeline.ts';
import * as say from '../wording.ts';
import { failedRow, finishedRow, inboxCard } from './beads.ts';
import { timeChart } from './chart.ts';

const STYLES = ['report.css', 'chart.css'].map((file) => `src/drain/report/html/${file}`);

interface PageSection {
  id: string;
  label: string;
  count?: number;
  body: Content;
}

export function renderDrainPage(report: DrainReport): string {
  const sections = sectionsOf(report).filter(({ count }) => count !== 0);
  const counted = ({ label, count }: PageSection): Markup =>
    html`${label}${count !== undefined && html` <span class="count">${count}</span>`}`;
  const body = html`
    ${header(report)}
    ${sections.length > 0 && html`<nav id="sections" aria-label="Sections"><div>${sections.map((each) => html`<a href="#${each.id}">${counted(each)}</a>`)}</div></nav>`}
    <main>${sections.map((each) => html`<section id="${each.id}"><h2>${counted(each)}</h2>${each.body}</section>`)}</main>
    <footer>${say.hasGuess(report) && inline(say.GUESS_NOTE)} Made by atari ${packageVersion()} on ${say.moment(report.until)}.</footer>`;
  return renderPage({ title: `${report.project}: ${say.headline(report)}`, body, styles: STYLES });
}

function sectionsOf(report: DrainReport): PageSection[] {
  const rows = <T>(id: string, label: string, items: T[], row: (item: T) => Markup): PageSection => ({
    id,
    label,
    count: items.length,
    body: html`<div class="rows">${items.map(row)}</div>`,
  });
  const { needs_you, runs } = report;
  return [
    {
      id: 'needs-you',
      label: 'Needs you',
      count: needs_you.length,
      body: html`<div class="cards">${needs_you.map(inboxCard)}</div>`,
    },
    ...(runs.length === 0 ? [] : [{ id: 'time', label: 'Time and cost', body: timeChart(report) }]),
    rows('landed', 'Landed', report.landed, finishedRow),
    rows('no-change', 'No change', report.no_change, finishedRow),
    rows('failed', 'Failed', report.failed, failedRow),
    rows('flaky', 'Flaky gates', report.flaky_gates, flakyRow),
    rows(
      'filed',
      'Filed by agents',
      report.filed,
      ({ id, title, by, status }) =>
        html`<div class="row"><h3>${inline(title)}</h3><p class="meta">${name(id)}<span>${status}</span><span>found while working on ${name(by)}</span></p></div>`,
    ),
    rows(
      'problems',
      'Problems',
      report.problems,
      ({ message, count, at }) =>
        html`<div class="row">${prose(clip(message, 2000))}<p class="meta"><span>${say.moment(at)}</span>${count > 1 && html`<span>${count} times</span>`}</p></div>`,
    ),
    rows(
      'runs',
      'Runs',
      runs,
      (run) =>
        html`<div class="row"><p>${inline(say.runState(run))}</p><p class="meta"><span>${say.moment(run.start)}</span><span>${formatDuration(lengthOf(run))}</span><span>${countOf(run.workers, 'worker')}</span>${name(run.branch)}</p></div>`,
    ),
  ];
}

function header(report: DrainReport): Markup {
  const tile = (label: string, tone: string, count: number, shown = String(count)): Markup =>
    html`<div class="${count > 0 ? tone : 'none'}"><dt>${label}</dt><dd>${shown}</dd></div>`;
  const last = report.runs.at(-1);
  const isAmiss = last?.state === 'on_hold' || last?.state === 'cut_off';
  return html`
    <header>
      <div>
        <p class="eyebrow">${report.project} · ${say.period(report)}</p>
        <h1>${say.headline(report)}</h1>
        ${last && html`<p class="${isAmiss ? 'amiss' : 'lead'}">${inline(clip(say.runState(last), 600))}</p>`}
      </div>
      <dl class="tiles">
        ${tile('Needs you', 'medium', report.needs_you.length)}
        ${tile('Landed', 'good', report.landed.filter(({ undone }) => !undone).length)}
        ${tile('Failed', 'critical', report.failed.length)}
        ${tile(report.cost_guessed ? 'Spent (a guess)' : 'Spent', 'low', report.cost_usd, say.money(report))}
      </dl>
    </header>`;
}

function flakyRow({ command, count, output }: FlakyGate): Markup {
  return html`<div class="row">
    <p><code>${command}</code> failed and then passed on the same files ${countOf(count, 'time')}.</p>
    ${output !== '' && html`<details><summary>The latest failure</summary><pre class="output">${plainText(output)}</pre></details>`}
  </div>`;
}
