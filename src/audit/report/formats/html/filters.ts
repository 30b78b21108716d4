import { html, type Markup } from '../../../../html/markup.ts';
import { showName } from '../../../../support/foreign-text.ts';
import { SEVERITIES, type Variant } from '../../report.ts';
import { severityLabel } from './severity.ts';

/** Hidden until the script that works it has run. The names of its fields are those in the page's address. */
export function filterBar(all: Variant[], compared: boolean): Markup {
  const present = SEVERITIES.filter((severity) => all.some((finding) => finding.severity === severity));
  const severities = present.map((severity) => chip('severity', severity, severityLabel(severity)));
  const folders = foldersOf(all).map(
    ([folder, count]) => html`<option value="${folder}">${folder} (${count})</option>`,
  );
  return html`
    <form id="filters" role="search" autocomplete="off" hidden>
      <input type="search" name="query" aria-label="Search findings" aria-keyshortcuts="/" placeholder="Search text, code and ids">
      ${chipGroup('Severity', severities)}
      ${compared && chipGroup('Status', [chip('status', 'new', 'New'), chip('status', 'persisting', 'Persisting')])}
      ${folders.length > 0 && html`<select name="folder" aria-label="Folder"><option value="">All folders</option>${folders}</select>`}
      <div class="tools">
        <p id="filtered" role="status"></p>
        <p class="keys"><span><kbd>j</kbd> <kbd>k</kbd> next, previous</span> <span><kbd>Enter</kbd> open</span>
          <span><kbd>/</kbd> search</span></p>
        <button type="button" class="link" id="expand">Expand all</button>
        <button type="button" class="link copy">Copy link</button>
      </div>
    </form>`;
}

export function chipGroup(label: string, chips: Markup[]): Markup {
  return html`<div class="chips" role="group" aria-label="${label}">${chips}</div>`;
}

export function chip(field: string, value: string, label: string): Markup {
  return html`<label class="chip ${value}"><input type="checkbox" name="${field}" value="${value}">${label}</label>`;
}

/** Every folder that has findings in it or below it, with their number. */
function foldersOf(findings: Variant[]): [folder: string, count: number][] {
  const counts = new Map<string, number>();
  for (const path of findings.map(({ file }) => showName(file))) {
    for (const { index } of path.matchAll(/\//g)) {
      const folder = path.slice(0, index + 1);
      counts.set(folder, (counts.get(folder) ?? 0) + 1);
    }
  }
  return [...counts].sort(([a], [b]) => (a < b ? -1 : 1));
}
