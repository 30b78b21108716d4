import type { AuditReport, Comparison, EarlierFinding } from '../../report.ts';
import { comparedWith, comparisonCounts, EXPLANATIONS } from '../wording.ts';
import { findingLine } from './findings.ts';
import { type Content, html, inline, type Markup, name, prose } from '../../../../html/markup.ts';

/** What a reader should know before the findings. */
export function overview(report: AuditReport): Markup {
  const { complete, notices, summary } = report;
  return html`
    ${!complete && incompleteWarning(report)}
    ${notices.map((notice) => html`<p class="notice">${inline(notice.text)}</p>`)}
    ${summary.text && html`<section><h2>Summary</h2><div class="summary">${prose(summary.text)}</div></section>`}`;
}

export function acrossRuns(comparison: Comparison): Markup {
  const against = comparedWith(comparison);
  const list = (heading: string, explanation: string, findings: EarlierFinding[]): Content =>
    listCard(
      heading,
      explanation,
      findings.map((finding) => findingLine(finding, inline(finding.reason))),
    );
  return html`
    <section id="runs">
      <h2>Across runs</h2>
      <p class="lead">Compared with ${against.kind} ${name(against.name)}: ${comparisonCounts(comparison)}.</p>
      <div class="cards">
        ${list('Resolved', EXPLANATIONS.resolved, comparison.resolved)}
        ${list('Disputed', EXPLANATIONS.disputed, comparison.disputed)}
        ${list('Unknown', EXPLANATIONS.unknown, comparison.unknown)}
      </div>
    </section>`;
}

/** Nothing if there are no items. `total` is given when the items are only the first of a longer list. */
export function listCard(heading: string, explanation: string, items: Markup[], total = items.length): Content {
  return (
    items.length > 0 &&
    html`
    <div class="card">
      <h3>${heading} <span class="count">${total}</span></h3><p class="lead">${inline(explanation)}</p>
      <ul class="lines scroll" tabindex="0" aria-label="${heading}">${items}</ul>
    </div>`
  );
}

function incompleteWarning(report: AuditReport): Markup {
  return html`
    <div class="incomplete" role="alert">
      <p><b>${EXPLANATIONS.incomplete}</b></p>
      <ul>${report.incomplete_reasons.map((reason) => html`<li>${inline(reason)}</li>`)}</ul>
    </div>`;
}
