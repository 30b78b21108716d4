import { gzipSync } from 'node:zlib';
import type { AuditReport, Coverage } from '../../report.ts';
import { showName } from '../../../../support/foreign-text.ts';
import { capitalize, coverageSentence, EXPLANATIONS, failureLabel, firstOf, LEFT_OUT } from '../wording.ts';
import { type Content, html, inline, type Markup, name } from '../../../../html/markup.ts';
import { chip, chipGroup } from './filters.ts';
import { listCard } from './overview.ts';

/** One file, as the page's script gets it. */
export type FileRow = [path: string, lines: number, linesRead: number, findings: number];

const MAX_PATHS = 500;

export function coverage(report: AuditReport): Markup {
  const { failed_tasks, gaps, left_out, unreviewable, files } = report.coverage;
  const item = (subject: Content, remark: string): Markup =>
    html`<li><div>${subject}<p class="remark">${inline(remark)}</p></div></li>`;
  const failures = failed_tasks.map((task) =>
    item(html`<b>${failureLabel(task)}:</b> ${inline(task.subject)}`, task.reason),
  );
  const areas = gaps.map((gap) => item(inline(gap.area), gap.reason));
  const removed = report.scope.kind === 'diff' ? report.scope.deleted_files : [];
  return html`
    <section id="coverage">
      <h2>Coverage</h2>
      <p class="lead">${shareRead(report)}</p>
      ${listCard('Not reviewed', EXPLANATIONS.unreviewable, byReason(unreviewable, true), unreviewable.length)}
      ${files.length > 0 && map(report)}
      <div class="cards">
        ${listCard('Failed work', 'Resuming the run tries these again.', failures)}
        ${listCard('Gaps', EXPLANATIONS.gaps, areas)}
        ${listCard('Removed by the change', 'The map counts the lines of their diff.', pathItems(removed), removed.length)}
        ${listCard('Left out', EXPLANATIONS.leftOut, byReason(left_out, false), left_out.length)}
      </div>
    </section>`;
}

export function shareRead(report: AuditReport): string {
  const { percent_read, min_percent } = report.coverage;
  return `${coverageSentence(report)}${percent_read < min_percent ? ` A complete run needs ${min_percent}%.` : ''}`;
}

/** Grouped, so that thousands of vendored files do not bury the one that was too large. */
function byReason(files: Coverage['left_out'], open: boolean): Markup[] {
  return Array.from(
    Map.groupBy(files, ({ reason }) => reason),
    ([reason, group]) => html`
      <li><details class="paths"${open && html` open`}>
        <summary>${capitalize(LEFT_OUT[reason])} <span class="count">${group.length}</span></summary>
        <ul>${pathItems(group.map(({ path }) => path))}</ul>
      </details></li>`,
  );
}

function pathItems(paths: string[]): Markup[] {
  const { shown, rest } = firstOf(paths, MAX_PATHS);
  return [
    ...shown.map((path) => html`<li>${name(path)}</li>`),
    ...(rest ? [html`<li class="remark">${rest}</li>`] : []),
  ];
}

/** A tree can hold 200,000 files, so they travel compressed, and the script draws one folder at a time. */
function map(report: AuditReport): Markup {
  const findings = new Map<string, number>();
  for (const { file } of report.findings) findings.set(file, (findings.get(file) ?? 0) + 1);
  const rows = report.coverage.files.map(
    ({ path, lines, lines_read }): FileRow => [showName(path), lines, lines_read, findings.get(path) ?? 0],
  );
  return html`
    <noscript><p class="empty">The map needs JavaScript. The JSON report lists every file.</p></noscript>
    <form id="explorer" class="card" autocomplete="off" data-files="${gzipSync(JSON.stringify(rows)).toString('base64')}" hidden>
      <div class="explorer-head">
        <nav id="crumbs" aria-label="Path"></nav><input type="hidden" name="map">
        <p class="legend" aria-hidden="true"><span><i class="read-0"></i>Unread</span>
          <span><i class="read-1"></i><i class="read-2"></i><i class="read-3"></i>Partly read</span>
          <span><i class="read-4"></i>Read</span><span><i class="flagged"></i>Has findings</span></p>
      </div>
      <div id="map" aria-hidden="true"></div>
      <div class="entries">
        <input type="search" name="file" aria-label="Find a file" placeholder="Find a file">
        ${chipGroup('Files to list', [chip('read', 'unread', 'Unread only'), chip('read', 'partly', 'Partly read')])}
        <ul id="entries" class="scroll" tabindex="0" aria-label="Files and folders"></ul>
      </div>
    </form>`;
}
