import { gzipSync } from 'node:zlib';
import type * as Sarif from 'sarif';
import { countOf } from '../../../../support/text.ts';
import { digest } from '../../../fingerprint.ts';
import type { AuditReport } from '../../report.ts';
import { renderJson } from '../json.ts';
import { CAUSES, coverageSentence, failureLabel, headline, place } from '../wording.ts';
import { message, resultOf, ruleIdOf, ruleOf, type SarifFinding, uriOf } from './results.ts';

/** GitHub refuses an upload past either of these. */
const MAX_RESULTS = 25_000;
const MAX_GZIPPED_BYTES = 10_000_000;
const MAX_NOTIFICATIONS = 1000;

/** SARIF 2.1.0. Findings come most severe first, and triaged ones last, so what does not fit GitHub's limits matters least. */
export function renderSarif(report: AuditReport): string {
  let findings = resultsIn(report).slice(0, MAX_RESULTS);
  for (;;) {
    const text = renderJson(logOf(report, findings));
    const bytes = Buffer.byteLength(text) <= MAX_GZIPPED_BYTES ? 0 : gzipSync(text).length;
    if (bytes <= MAX_GZIPPED_BYTES || findings.length === 0) return text;
    // The margin leaves room for the fingerprints that the upload action adds.
    findings = findings.slice(0, Math.floor((findings.length * 0.9 * MAX_GZIPPED_BYTES) / bytes));
  }
}

function resultsIn({ findings, dismissed }: AuditReport): SarifFinding[] {
  return [...findings, ...dismissed.filter(({ cause }) => cause === 'accepted' || cause === 'false_positive')];
}

function logOf(report: AuditReport, findings: SarifFinding[]): Sarif.Log {
  const examples = new Map(findings.map((finding) => [ruleIdOf(finding), finding]));
  const invocation: Sarif.Invocation = {
    executionSuccessful: report.complete,
    startTimeUtc: report.started_at,
    ...(report.ended_at !== null && { endTimeUtc: report.ended_at }),
    toolExecutionNotifications: notificationsOf(report, resultsIn(report).length - findings.length),
  };
  // An upload closes the alerts of its category that it does not repeat, so scans of different scopes must not share one.
  const { kind, paths, exclude } = report.scope;
  const part = paths.length + exclude.length > 0 ? `-${digest([paths.toSorted(), exclude.toSorted()], 8)}` : '';
  const category = uriOf('atari-audit', kind + part, report.target.subfolder);
  const { files_total, files_read, lines_total, lines_read, percent_read, min_percent } = report.coverage;
  const run: Sarif.Run = {
    tool: { driver: { name: 'atari', version: report.tool_version, rules: [...examples.values()].map(ruleOf) } },
    automationDetails: { id: `${category}/${encodeURIComponent(report.run_id)}` },
    invocations: [invocation],
    properties: { coverage: { files_total, files_read, lines_total, lines_read, percent_read, min_percent } },
    columnKind: 'utf16CodeUnits',
    results: findings.map((finding) => resultOf(finding, report)),
  };
  return { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
}

/** Unverified findings are here and not among the results, where GitHub would show them as confirmed alerts. */
function notificationsOf(report: AuditReport, omitted: number): Sarif.Notification[] {
  const errors = [
    ...(report.complete ? [] : [`${headline(report)}.`, ...report.incomplete_reasons]),
    ...report.coverage.failed_tasks.map((task) => `${failureLabel(task)}: ${task.subject}. ${task.reason}`),
  ];
  const warnings = [
    ...(omitted > 0 ? [`${countOf(omitted, 'finding')} did not fit GitHub's limits. The JSON report has all.`] : []),
    ...report.notices.map((notice) => notice.text),
    ...report.unverified.map(
      (finding) => `Unverified, ${finding.severity}: ${finding.title} at ${place(finding)}. ${CAUSES[finding.cause]}.`,
    ),
  ];
  const at = (level: Sarif.Notification.level, texts: string[]): Sarif.Notification[] =>
    texts.slice(0, MAX_NOTIFICATIONS).map((text) => ({ level, message: message(text) }));
  return [...at('error', errors), ...at('warning', warnings), ...at('note', [coverageSentence(report)])];
}
