import { renderPage } from '../../../../html/page.ts';
import type { AuditReport } from '../../report.ts';
import { EXPLANATIONS, headline, projectName, runFacts } from '../wording.ts';
import { coverage } from './coverage.ts';
import { findingLists } from './findings.ts';
import { html, type Markup, name } from '../../../../html/markup.ts';
import { acrossRuns, costByStage, overview } from './overview.ts';

const STYLES = ['overview.css', 'findings.css', 'coverage.css', 'print.css'];
const SCRIPTS = ['dom.js', 'filters.js', 'tree.js', 'treemap.js', 'explorer.js'];

export function renderHtml(report: AuditReport): string {
  const facts = runFacts(report).map(
    (fact) => html`<div><dt>${fact.label}</dt><dd>${fact.name && name(fact.name)} ${fact.text}</dd></div>`,
  );
  const body = html`
      <header>
        <p class="eyebrow">Security audit</p>
        <h1>${projectName(report)}</h1>
        <dl class="facts">${facts}</dl>
      </header>
      ${navigation(report)}
      <main>
        ${overview(report)}
        ${findingLists(report)}
        ${report.comparison && acrossRuns(report.comparison)}
        ${coverage(report)}
        ${costByStage(report)}
      </main>
      <footer>${EXPLANATIONS.limits} Made by atari ${report.tool_version}.</footer>`;
  const title = `${headline(report)} · ${projectName(report)}`;
  return renderPage({ title, body, styles: STYLES.map(browserFile), scripts: SCRIPTS.map(browserFile) });
}

/** It stays in view, so it also carries the mark of an incomplete run. */
function navigation({ complete, findings, unverified, dismissed, comparison }: AuditReport): Markup {
  const link = (id: string, label: string, count?: number): Markup =>
    html`<a href="#${id}">${label}${count !== undefined && html` <span class="count">${count}</span>`}</a>`;
  return html`
    <nav id="sections" aria-label="Sections"><div>
      ${complete ? link('overview', 'Overview') : html`<a class="alarm" href="#overview">Incomplete</a>`}
      ${link('findings', 'Findings', findings.length)}
      ${unverified.length > 0 && link('unverified', 'Unverified', unverified.length)}
      ${dismissed.length > 0 && link('dismissed', 'Dismissed', dismissed.length)}
      ${comparison && link('runs', 'Across runs')}
      ${link('coverage', 'Coverage')}
      ${link('cost', 'Cost')}
    </div></nav>`;
}

function browserFile(file: string): string {
  return `src/audit/report/formats/html/browser/${file}`;
}
