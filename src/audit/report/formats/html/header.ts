import { type Content, html, inline, type Markup, name } from '../../../../html/markup.ts';
import { type AuditReport, type ListedFinding, SEVERITIES } from '../../report.ts';
import { headline, place, projectName, runFacts } from '../wording.ts';
import { shareRead } from './coverage.ts';
import { linkTo } from './findings.ts';
import { severityBadge, severityLabel } from './severity.ts';

/** The first screen, on a phone too: whether the run was complete, how much it read, and the worst that it found. */
export function header(report: AuditReport): Markup {
  const { complete, summary } = report;
  const tiles = SEVERITIES.map((severity) => {
    const count = summary.by_severity[severity];
    return html`<div class="${count > 0 ? severity : 'none'}"><dt>${severityLabel(severity)}</dt><dd>${count}</dd></div>`;
  });
  const verdict = complete ? `Complete audit: ${headline(report).toLowerCase()}` : headline(report);
  const facts = runFacts(report).map(
    (fact) => html`<div><dt>${fact.label}</dt><dd>${fact.name && name(fact.name)} ${fact.text}</dd></div>`,
  );
  return html`
    <header id="overview">
      <p class="eyebrow">Security audit</p>
      <h1>${projectName(report)}</h1>
      <div class="verdict">
        <div>
          <h2 class="${complete ? 'complete' : 'alarm'}">${verdict}</h2>
          <p><a href="#coverage">${shareRead(report)}</a></p>
        </div>
        <dl class="tiles" aria-label="Findings by severity">${tiles}</dl>
      </div>
      ${worst(report)}
      <dl class="facts">${facts}</dl>
    </header>`;
}

/** An unverified finding may be real, so it is named too if it is worse than all that were confirmed. */
function worst({ findings: [confirmed], unverified: [open] }: AuditReport): Content {
  const rank = (finding?: ListedFinding): number => (finding ? SEVERITIES.indexOf(finding.severity) : Infinity);
  const link = (label: string, finding: ListedFinding): Markup => html`
    <a class="worst ${finding.severity}" href="${linkTo(finding)}">
      <span class="eyebrow">${label}</span>${severityBadge(finding.severity)}
      <b>${inline(finding.title)}</b>${name(place(finding))}
    </a>`;
  return [
    confirmed && link('Worst finding', confirmed),
    open && rank(open) < rank(confirmed) && link('Worst unverified', open),
  ];
}
