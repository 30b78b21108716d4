import { type AuditReport, type ReportedFinding, type Variant } from '../../report.ts';
import { showName } from '../../../../support/foreign-text.ts';
import { cweLabel } from '../cwe.ts';
import { CAUSES, capitalize, EXPLANATIONS, headline, place, remarks, type SetAside, unlessReason } from '../wording.ts';
import { citedCode } from './code.ts';
import { filterBar } from './filters.ts';
import { severityBadge } from './severity.ts';
import { type Content, html, inline, type Markup, name, prose } from '../../../../html/markup.ts';

const REPORTED = 'Confirmed and reachable. To set one aside, give its fingerprint to `atari audit triage`.';

/** The three lists under one set of filters. All of it is in the page, and the script only hides rows. */
export function findingLists(report: AuditReport): Markup {
  const { findings, unverified, dismissed } = report;
  const all = [...findings, ...unverified, ...dismissed];
  const compared = report.comparison !== null;
  const list = (id: string, explanation: string, items: (ReportedFinding | SetAside)[]): Markup => html`
    <section id="${id}" class="list">
      <h2>${capitalize(id)} <span class="count">${items.length}</span></h2>
      <p class="lead">${inline(explanation)}</p>
      <div class="rows">${items.map((item) => row(item, compared, findings.length === 1 && item === findings[0]))}</div>
      <p class="empty no-match" hidden>None match the filters.</p>
    </section>`;
  const none = html`<section id="findings"><h2>Findings</h2><p class="empty">${headline(report)}.</p></section>`;
  return html`
    <div id="results">
      ${all.length > 0 && filterBar(all, compared)}
      ${findings.length > 0 ? list('findings', REPORTED, findings) : none}
      ${unverified.length > 0 && list('unverified', EXPLANATIONS.unverified, unverified)}
      ${dismissed.length > 0 && list('dismissed', EXPLANATIONS.dismissed, dismissed)}
    </div>`;
}

export function findingLine(finding: Omit<Variant, 'finding_id'>, remark: Content): Markup {
  return html`
    <li>${severityBadge(finding.severity)}
      <div>${inline(finding.title)} ${name(place(finding))}<p class="remark">${remark}</p></div>
    </li>`;
}

export function linkTo(finding: Variant): string {
  return `#${encodeURIComponent(idOf(finding))}`;
}

function idOf({ finding_id }: Variant): string {
  return `finding-${finding_id}`;
}

function variantLine(variant: Variant): Markup {
  return findingLine(variant, html`${variant.finding_id} · ${name(variant.fingerprint)}`);
}

function row(finding: ReportedFinding | SetAside, compared: boolean, open: boolean): Markup {
  const { finding_id, severity, status, trace, validation, variants } = finding;
  const setAside = 'cause' in finding ? finding : undefined;
  const tag = setAside ? CAUSES[setAside.cause] : compared && capitalize(status);
  const notes = remarks(finding).map((remark) => html` <span class="note">${capitalize(remark)}</span>`);
  // A scanner's result has no hunter, and so no confidence of its own.
  const confidence = !finding.tools && html`<span>Hunter's confidence ${Math.round(finding.confidence * 100)}%</span>`;
  const steps = trace?.call_chain.map(
    (step) => html`<li><b>${step.function}</b> ${name(`${step.file}:${step.line}`)}</li>`,
  );
  // New and persisting are counts of reported findings, and their filters agree with those.
  return html`
    <details class="finding" id="${idOf(finding)}" data-severity="${severity}" data-status="${!setAside && status}"
      data-file="${showName(finding.file)}"${open && html` open`}>
      <summary>${severityBadge(severity)}
        <span class="title">${inline(finding.title)}</span>
        <span class="where">${name(place(finding))} <span>${cweLabel(finding.cwe)}</span>${notes}</span>
        ${tag && html`<span class="tag ${setAside ? setAside.cause : status}">${tag}</span>`}
      </summary>
      <div class="body">
        ${setAside && part(CAUSES[setAside.cause], 'reason', setAside.reason)}
        ${prose(finding.description)}
        ${citedCode(finding)}
        ${'recommendation' in finding && part('Fix', 'fix', finding.recommendation)}
        <div class="columns">
          ${part(
            trace?.reachable ? 'How input reaches it' : 'Trace',
            'trace',
            unlessReason(trace?.rationale, finding),
            steps?.length ? html`<ol class="chain">${steps}</ol>` : undefined,
          )}
          ${part('Validation', 'validation', unlessReason(validation?.rationale, finding))}
        </div>
        ${
          variants.length > 0 &&
          part(
            'Also reported as',
            'variants',
            finding.root_cause,
            html`<ul class="lines">${variants.map(variantLine)}</ul>`,
          )
        }
        <p class="ids"><a href="${linkTo(finding)}">${finding_id}</a>
          <span>Fingerprint ${name(finding.fingerprint)}</span>
          ${confidence}
          <button type="button" class="link copy">Copy link</button></p>
      </div>
    </details>`;
}

/** Nothing if there is nothing to say. */
function part(heading: string, kind: string, text: string | null | undefined, more?: Markup): Content {
  return (text || more) && html`<div class="${kind}"><h3>${heading}</h3>${prose(text ?? '')}${more}</div>`;
}
