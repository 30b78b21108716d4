import { type AuditReport, type ReportedFinding, SEVERITIES, type Severity, type Variant } from '../../report.ts';
import { cweLabel } from '../cwe.ts';
import { CAUSES, capitalize, EXPLANATIONS, headline, place, type SetAside, unlessReason } from '../wording.ts';
import { citedCode } from './code.ts';
import { type Content, html, inline, type Markup, name, prose } from '../../../../html/markup.ts';

/** The three lists under one set of filters. All of it is in the page, and the script only hides rows. */
export function findingLists(report: AuditReport): Markup {
  const { findings, unverified, dismissed } = report;
  const compared = report.comparison !== null;
  const list = (id: string, explanation: string, items: (ReportedFinding | SetAside)[]): Markup => html`
    <section id="${id}" class="list">
      <h2>${capitalize(id)} <span class="count">${items.length}</span></h2>
      <p class="lead">${explanation}</p>
      <div class="rows">${items.map((item) => row(item, compared, findings.length === 1 && item === findings[0]))}</div>
      <p class="empty no-match" hidden>None match the filters.</p>
    </section>`;
  const none = html`<section id="findings"><h2>Findings</h2><p class="empty">${headline(report)}.</p></section>`;
  return html`
    <div>
      ${filters([...findings, ...unverified, ...dismissed], compared)}
      ${findings.length > 0 ? list('findings', 'Confirmed, and reachable from outside input.', findings) : none}
      ${unverified.length > 0 && list('unverified', EXPLANATIONS.unverified, unverified)}
      ${dismissed.length > 0 && list('dismissed', EXPLANATIONS.dismissed, dismissed)}
    </div>`;
}

export function findingLine(finding: Omit<Variant, 'finding_id'>, remark?: string): Markup {
  return html`
    <li>${severityBadge(finding.severity)}
      <div>${inline(finding.title)} ${name(place(finding))}${remark && html`<p class="remark">${inline(remark)}</p>`}</div>
    </li>`;
}

/** Hidden until the script that works it has run. */
function filters(all: Variant[], compared: boolean): Content {
  const chips = (field: string, values: readonly string[]): Markup => html`
    <div class="chips" role="group" aria-label="${capitalize(field)}">${values.map(
      (value) =>
        html`<label class="chip ${value}"><input type="checkbox" name="${field}" value="${value}">${capitalize(value)}</label>`,
    )}</div>`;
  const present = SEVERITIES.filter((severity) => all.some((finding) => finding.severity === severity));
  return (
    all.length > 0 &&
    html`
    <form id="filters" role="search" autocomplete="off" hidden>
      <input type="search" name="query" aria-label="Search findings" aria-keyshortcuts="/" placeholder="Search text, code and paths  ( / )">
      ${chips('severity', present)}
      ${compared && chips('status', ['new', 'persisting'])}
      <button type="button" id="expand">Expand all</button>
      <p id="filtered" role="status"></p>
    </form>`
  );
}

function row(finding: ReportedFinding | SetAside, compared: boolean, open: boolean): Markup {
  const { finding_id, severity, status, trace, validation, variants } = finding;
  const setAside = 'cause' in finding ? finding : undefined;
  const tag = setAside ? CAUSES[setAside.cause] : compared && capitalize(status);
  const steps = trace?.call_chain.map(
    (step) => html`<li><b>${step.function}</b> ${name(`${step.file}:${step.line}`)}</li>`,
  );
  const id = `finding-${finding_id}`;
  return html`
    <details class="finding" id="${id}" data-severity="${severity}" data-status="${status}"${open && html` open`}>
      <summary>${severityBadge(severity)}
        <span class="title">${inline(finding.title)}</span>
        <span class="where">${name(place(finding))} <span>${cweLabel(finding.cwe)}</span></span>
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
            html`<ul class="lines">${variants.map((variant) => findingLine(variant))}</ul>`,
          )
        }
        <p class="ids"><a href="#${encodeURIComponent(id)}">${finding_id}</a>
          <span>Fingerprint ${name(finding.fingerprint)}</span>
          <span>Hunter's confidence ${Math.round(finding.confidence * 100)}%</span></p>
      </div>
    </details>`;
}

/** Nothing if there is nothing to say. */
function part(heading: string, kind: string, text: string | null | undefined, more?: Markup): Content {
  return (text || more) && html`<div class="${kind}"><h3>${heading}</h3>${prose(text ?? '')}${more}</div>`;
}

function severityBadge(severity: Severity): Markup {
  return html`<span class="severity ${severity}">${severity === 'informational' ? 'Info' : capitalize(severity)}</span>`;
}
