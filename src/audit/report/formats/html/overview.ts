import { formatUsd } from '../../../../support/text.ts';
import { type AuditReport, type Comparison, type EarlierFinding, SEVERITIES } from '../../report.ts';
import {
  capitalize,
  comparedWith,
  comparisonCounts,
  coverageSentence,
  EXPLANATIONS,
  funnelSteps,
  headline,
} from '../wording.ts';
import { findingLine } from './findings.ts';
import { bar, type Content, html, inline, type Markup, name, prose } from '../../../../html/markup.ts';

export function overview(report: AuditReport): Markup {
  const { summary, comparison, funnel } = report;
  const tiles = SEVERITIES.map((severity) => {
    const count = summary.by_severity[severity];
    return html`<div class="${count > 0 ? severity : 'none'}"><dt>${capitalize(severity)}</dt><dd>${count}</dd></div>`;
  });
  const steps = funnelSteps(report).map(
    ({ label, count }) =>
      html`<tr><th scope="row">${label}</th><td>${bar(count, funnel.raw)}</td><td>${count}</td></tr>`,
  );
  return html`
    <section id="overview" aria-label="Overview">
      ${!report.complete && incompleteWarning(report)}
      ${report.notices.map((notice) => html`<p class="notice">${inline(notice.text)}</p>`)}
      <div class="cards">
        <div class="card">
          <h2>${report.complete ? headline(report) : 'Confirmed so far'}</h2>
          <dl class="tiles">${tiles}</dl>
          ${comparison && html`<p class="lead">Across runs: ${comparisonCounts(comparison)}.</p>`}
          <p class="lead">${coverageSentence(report)}</p>
        </div>
        <div class="card"><h2>From claim to finding</h2><table class="funnel">${steps}</table></div>
      </div>
      ${summary.text && html`<div class="card summary"><h2>Summary</h2>${prose(summary.text)}</div>`}
    </section>`;
}

export function acrossRuns(comparison: Comparison): Markup {
  const against = comparedWith(comparison);
  const list = (heading: string, explanation: string, findings: EarlierFinding[]): Content =>
    listCard(
      heading,
      explanation,
      findings.map((finding) => findingLine(finding, finding.reason)),
    );
  return html`
    <section id="runs">
      <h2>Across runs</h2>
      <p class="lead">Compared with ${against.kind} ${name(against.name)}: ${comparisonCounts(comparison)}.</p>
      <div class="cards">
        ${list('Resolved', EXPLANATIONS.resolved, comparison.resolved)}
        ${list('Unknown', EXPLANATIONS.unknown, comparison.unknown)}
      </div>
    </section>`;
}

export function costByStage({ stages, cost_usd }: AuditReport): Markup {
  const most = Math.max(...stages.map((stage) => stage.cost_usd));
  const count = (value: number, alarming = false): Markup =>
    html`<td class="${value === 0 ? 'zero' : alarming && 'alarm'}">${value}</td>`;
  const rows = stages.map(
    (stage) => html`
      <tr><th scope="row">${capitalize(stage.stage)}</th><td class="text">${name(stage.model)}</td>
        ${count(stage.done)}${count(stage.reused)}${count(stage.failed, true)}${count(stage.pending, true)}
        <td>${formatUsd(stage.cost_usd)}</td><td class="share">${bar(stage.cost_usd, most)}</td></tr>`,
  );
  const head = ['Done', 'Reused', 'Failed', 'Pending', 'Cost'].map((label) => html`<th scope="col">${label}</th>`);
  return html`
    <section id="cost">
      <h2>Cost by stage</h2>
      <div class="card scroll" tabindex="0" role="group" aria-label="Cost by stage"><table class="stages">
        <thead><tr><th scope="col">Stage</th><th scope="col" class="text">Model</th>${head}<td class="share"></td></tr></thead>
        <tbody>${rows}</tbody>
        <tfoot><tr><th scope="row" colspan="6">Total</th><td>${formatUsd(cost_usd)}</td><td class="share"></td></tr></tfoot>
      </table></div>
    </section>`;
}

/** Nothing if there are no items. `total` is given when the items are only the first of a longer list. */
export function listCard(heading: string, explanation: string, items: Markup[], total = items.length): Content {
  return (
    items.length > 0 &&
    html`
    <div class="card">
      <h3>${heading} <span class="count">${total}</span></h3><p class="lead">${explanation}</p>
      <ul class="lines scroll" tabindex="0" aria-label="${heading}">${items}</ul>
    </div>`
  );
}

function incompleteWarning(report: AuditReport): Markup {
  return html`
    <div class="incomplete" role="alert">
      <h2>${headline(report)}</h2>
      <p>${EXPLANATIONS.incomplete}</p>
      <ul>${report.incomplete_reasons.map((reason) => html`<li>${inline(reason)}</li>`)}</ul>
    </div>`;
}
