import { html, type Markup } from '../../../../html/markup.ts';
import type { Severity } from '../../report.ts';
import { capitalize } from '../wording.ts';

/** Short enough for five of them across a phone. */
export function severityLabel(severity: Severity): string {
  return severity === 'informational' ? 'Info' : capitalize(severity);
}

export function severityBadge(severity: Severity): Markup {
  return html`<span class="severity ${severity}">${severityLabel(severity)}</span>`;
}
