import { renderPage } from '../../../../html/page.ts';
import type { AuditReport } from '../../report.ts';
import { EXPLANATIONS, headline, projectName } from '../wording.ts';
import { workAndCost } from './cost.ts';
import { coverage } from './coverage.ts';
import { findingLists } from './findings.ts';
import { header } from './header.ts';
import { html, type Markup } from '../../../../html/markup.ts';
import { acrossRuns, overview } from './overview.ts';

const STYLES = ['overview.css', 'filters.css', 'findings.css', 'coverage.css', 'print.css'];
const SCRIPTS = [
  'dom.js',
  'address.js',
  'filters.js',
  'navigation.js',
  'tree.js',
  'treemap.js',
  'file-list.js',
  'explorer.js',
];

export function renderHtml(report: AuditReport): string {
  const body = html`
    ${header(report)}
      ${navigation(report)}
      <main>
        ${overview(report)}
        ${findingLists(report)}
        <div id="rest">${report.comparison && acrossRuns(report.comparison)}
        ${coverage(report)}
        ${workAndCost(report)}</div>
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
