import { createHash } from 'node:crypto';
import { readPackageFile } from '../../../../support/package-files.ts';
import type { AuditReport } from '../../report.ts';
import { EXPLANATIONS, headline, projectName, runFacts } from '../wording.ts';
import { coverage } from './coverage.ts';
import { findingLists } from './findings.ts';
import { html, Markup, name } from './markup.ts';
import { acrossRuns, costByStage, overview } from './overview.ts';

const STYLES = ['base.css', 'overview.css', 'findings.css', 'code.css', 'coverage.css', 'print.css'];
/** Joined into one module without their import lines, so each must come after those that it imports. */
const SCRIPTS = ['dom.js', 'filters.js', 'tree.js', 'treemap.js', 'explorer.js'];

/** One file that loads nothing. Its policy admits its own style and script, by hash, and nothing else. */
export function renderHtml(report: AuditReport): string {
  const style = browserFiles(STYLES);
  const script = browserFiles(SCRIPTS).replace(/^import .*\n/gm, '');
  const policy = `default-src 'none'; style-src ${hashOf(style)}; script-src ${hashOf(script)}; base-uri 'none'; form-action 'none'`;
  const facts = runFacts(report).map(
    (fact) => html`<div><dt>${fact.label}</dt><dd>${fact.name && name(fact.name)} ${fact.text}</dd></div>`,
  );
  return html`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>${headline(report)} · ${projectName(report)}</title>
      <style>${new Markup(style)}</style>
    </head>
    <body>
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
      <footer>${EXPLANATIONS.limits} Made by atari ${report.tool_version}.</footer>
      <script type="module">${new Markup(script)}</script>
    </body>
    </html>
  `.source;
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

/** A browser hashes inline text after it has turned CRLF into LF. */
function browserFiles(names: string[]): string {
  const texts = names.map((file) => readPackageFile(`src/audit/report/formats/html/browser/${file}`));
  return texts.join('\n').replaceAll('\r\n', '\n');
}

function hashOf(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}
