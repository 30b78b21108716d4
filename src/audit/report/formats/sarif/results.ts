import type * as Sarif from 'sarif';
import { clip } from '../../../../support/text.ts';
import { NO_CWE } from '../../../fingerprint.ts';
import type { AuditReport, ListedFinding, Severity } from '../../report.ts';
import { MASK } from '../../secrets.ts';
import { cweLabel } from '../cwe.ts';
import { showControls } from '../../../../support/foreign-text.ts';

/** A reported finding, or a triaged one with the maintainer's reason. */
export type SarifFinding = ListedFinding & { recommendation?: string | null; cause?: string; reason?: string };

/** GitHub's bands are: above 9.0, 7.0 to 8.9, 4.0 to 6.9, 0.1 to 3.9, and 0.0 for no security severity. */
const RATINGS: Record<Severity, { score: string; level: Sarif.Result.level }> = {
  critical: { score: '9.5', level: 'error' },
  high: { score: '8.0', level: 'error' },
  medium: { score: '5.5', level: 'warning' },
  low: { score: '2.0', level: 'note' },
  informational: { score: '0.0', level: 'note' },
};

/** How many of each GitHub keeps for one result. */
const MAX_FLOW_STEPS = 1000;
const MAX_RELATED = 100;
const MAX_PARAGRAPH = 4000;

/** GitHub reads severity from the rule and not from the result, so each class has one rule for each severity. */
export function ruleIdOf({ cwe, severity }: SarifFinding): string {
  return `${cwe}/${severity}`;
}

export function ruleOf(finding: SarifFinding): Sarif.ReportingDescriptor {
  const { cwe, severity } = finding;
  const number = /\d+/.exec(cwe)?.[0] ?? '';
  const label = cweLabel(cwe);
  return {
    id: ruleIdOf(finding),
    name: `${cwe}-${severity}`,
    shortDescription: message(label),
    fullDescription: message(`${label}, rated ${severity}. It was confirmed and traced to outside input by models.`),
    help: message("The alert's message describes the flaw and its fix. Its path leads from the input to the flaw."),
    ...(cwe !== NO_CWE && { helpUri: `https://cwe.mitre.org/data/definitions/${number}.html` }),
    defaultConfiguration: { level: RATINGS[severity].level },
    properties: {
      tags: ['security', ...(cwe === NO_CWE ? [] : [`external/cwe/cwe-${number.padStart(3, '0')}`])],
      'security-severity': RATINGS[severity].score,
    },
  };
}

export function resultOf(finding: SarifFinding, report: AuditReport): Sarif.Result {
  const {
    title,
    description,
    recommendation = null,
    variants,
    cause,
    reason,
    tools,
    claimed_severity: claimedSeverity,
  } = finding;
  const known = finding.earlier_severity ? 'updated' : 'unchanged';
  const at = (file: string, region: Sarif.Region): Sarif.PhysicalLocation => ({
    artifactLocation: { uri: uriOf(report.target.subfolder, file), uriBaseId: '%SRCROOT%' },
    region,
  });
  // The end of a chain is kept, since that is where the flaw is.
  const steps = (finding.trace?.call_chain ?? []).slice(-MAX_FLOW_STEPS).map((step) => ({
    location: { physicalLocation: at(step.file, { startLine: step.line }), message: message(step.function) },
  }));
  const related = variants.slice(0, MAX_RELATED).map((variant, index) => ({
    id: index + 1,
    physicalLocation: at(variant.file, { startLine: variant.line_start, endLine: variant.line_end }),
    message: message(variant.title),
  }));
  return {
    ruleId: ruleIdOf(finding),
    level: RATINGS[finding.severity].level,
    message: message(title, description, recommendation && `Fix: ${recommendation}`),
    locations: [{ physicalLocation: at(finding.file, regionOf(finding)) }],
    // `primaryLocationLineHash` is left to GitHub's upload action, which warns about any value but its own.
    partialFingerprints: { 'atariFingerprint/v1': finding.fingerprint },
    ...(report.comparison && { baselineState: finding.status === 'new' ? 'new' : known }),
    ...(reason !== undefined && {
      suppressions: [{ kind: 'external', status: 'accepted', justification: reason, properties: { triage: cause } }],
    }),
    ...(steps.length > 0 && { codeFlows: [{ threadFlows: [{ locations: steps }] }] }),
    ...(related.length > 0 && { relatedLocations: related }),
    properties: {
      findingId: finding.finding_id,
      severity: finding.severity,
      confidence: finding.confidence,
      claimedSeverity,
      importedFrom: tools,
    },
  };
}

/** In a SARIF message, brackets make links and braces make placeholders. GitHub refuses an empty one. */
export function message(...paragraphs: (string | null)[]): { text: string } {
  const texts = paragraphs.map((paragraph) => clip(showControls(paragraph ?? '').trim(), MAX_PARAGRAPH));
  const text = texts.filter(Boolean).join('\n\n') || '(no text)';
  return { text: text.replace(/[\\[\]]/g, '\\$&').replace(/[{}]/g, '$&$&') };
}

/** The parts that are not empty, joined as a relative URI. */
export function uriOf(...parts: string[]): string {
  return parts.filter(Boolean).join('/').toWellFormed().split('/').map(encodeURIComponent).join('/');
}

/** Whole lines. Without `endColumn` a region runs to the end of its last line too, but GitHub asks for it. */
function regionOf({ line_start, line_end, excerpt }: SarifFinding): Sarif.Region {
  const lastLine = excerpt?.lines[line_end - excerpt.first_line];
  const end = lastLine === undefined || lastLine.includes(MASK) ? {} : { endColumn: lastLine.length + 1 };
  return { startLine: line_start, startColumn: 1, endLine: line_end, ...end };
}
