import { countOf } from '../../../../support/text.ts';
import { type AuditReport, type Comparison, type EarlierFinding, SEVERITIES } from '../../report.ts';
import {
  capitalize,
  comparedWith,
  comparisonCounts,
  costText,
  coverageSentence,
  EXPLANATIONS,
  failureLabel,
  firstOf,
  funnelSteps,
  providersSentence,
  headline,
  LEFT_OUT,
  projectName,
  runFacts,
} from '../wording.ts';
import { dismissedFinding, findingLine, reportedFinding, unverifiedFinding } from './findings.ts';
import { blocks, code, inline, list, prose } from '../../../../support/markdown.ts';

const MAX_LISTED_FILES = 50;

export function renderMarkdown(report: AuditReport): string {
  const { findings, unverified, dismissed, comparison } = report;
  const details = findings.map((finding, index) => reportedFinding(finding, index + 1, comparison !== null));
  return `${blocks(
    `# Security audit of ${inline(projectName(report))}`,
    overview(report),
    section('## Findings', contents(report), details.join('\n\n')),
    section('## Unverified', EXPLANATIONS.unverified, unverified.map(unverifiedFinding).join('\n\n')),
    section('## Dismissed', EXPLANATIONS.dismissed, list(dismissed.map(dismissedFinding))),
    comparison && earlierFindings(comparison),
    coverage(report),
    cost(report),
    `${EXPLANATIONS.limits} Made by ${inline(`atari ${report.tool_version}`)}.`,
  )}\n`;
}

/** Nothing if there is no body. */
function section(heading: string, introduction: string, body: string): string {
  return body && blocks(heading, introduction, body);
}

function overview(report: AuditReport): string {
  const facts = runFacts(report).map(({ label, name, text }) =>
    [`${label}:`, name && code(name), text].filter(Boolean).join(' '),
  );
  const funnel = funnelSteps(report).map(({ label, count }) => `${count} ${label.toLowerCase()}`);
  const counts = SEVERITIES.map((severity) => report.summary.by_severity[severity]);
  return blocks(
    report.complete ? `**${headline(report)}.** ${coverageSentence(report)}` : incompleteWarning(report),
    report.findings.length > 0 && table(SEVERITIES.map(capitalize), [counts], 0),
    list([...facts, `Funnel: ${funnel.join(' → ')}`]),
    ...report.notices.map((notice) => `> **Note:** ${inline(notice.text)}`),
    prose(report.summary.text ?? ''),
  );
}

function incompleteWarning(report: AuditReport): string {
  const reasons = list(report.incomplete_reasons.map(inline));
  const warning = blocks(`[!WARNING]\n**${headline(report)}.** ${EXPLANATIONS.incomplete}`, reasons);
  return warning.replace(/^(.?)/gm, (start) => (start === '' ? '>' : `> ${start}`));
}

/** A list and not a table, as parsers disagree on how a table cell can hold code with a `|` in it. */
function contents({ findings, comparison }: AuditReport): string {
  if (findings.length < 2) return '';
  const lines = findings.map(
    (finding, index) => `${index + 1}. ${findingLine(finding)}${comparison ? ` (${finding.status})` : ''}`,
  );
  return lines.join('\n');
}

function earlierFindings(comparison: Comparison): string {
  const { kind, name } = comparedWith(comparison);
  const line = (finding: EarlierFinding): string => `${findingLine(finding)}. ${inline(finding.reason)}`;
  return blocks(
    '## Across runs',
    `Compared with ${kind} ${code(name)}: ${comparisonCounts(comparison)}.`,
    section('### Resolved', EXPLANATIONS.resolved, list(comparison.resolved.map(line))),
    section('### Disputed', EXPLANATIONS.disputed, list(comparison.disputed.map(line))),
    section('### Unknown', EXPLANATIONS.unknown, list(comparison.unknown.map(line))),
  );
}

function coverage(report: AuditReport): string {
  const { files, left_out, unreviewable, gaps, failed_tasks } = report.coverage;
  const failures = failed_tasks.map(
    (task) => `**${failureLabel(task)}:** ${inline(task.subject)}. ${inline(task.reason)}`,
  );
  const unreadIn = (file: (typeof files)[number]): number => file.lines - file.lines_read;
  const unread = files.filter((file) => unreadIn(file) > 0).toSorted((a, b) => unreadIn(b) - unreadIn(a));
  const reasons = [...Map.groupBy(left_out, ({ reason }) => LEFT_OUT[reason])].map(
    ([reason, { length }]) => `${length} ${reason}`,
  );
  return blocks(
    '## Coverage',
    coverageSentence(report),
    section(
      '### Changed, but not reviewed',
      EXPLANATIONS.unreviewable,
      fileList(unreviewable, (file) => LEFT_OUT[file.reason]),
    ),
    section('### Failed work', '', list(failures)),
    section('### Gaps', EXPLANATIONS.gaps, list(gaps.map((gap) => `${inline(gap.area)}: ${inline(gap.reason)}`))),
    section(
      '### Unread files',
      'Those with the most unread lines first.',
      fileList(unread, (file) => `${file.lines_read > 0 ? `${unreadIn(file)} of ` : ''}${countOf(file.lines, 'line')}`),
    ),
    section(
      '### Left out',
      `${EXPLANATIONS.leftOut} ${reasons.join(', ')}.`,
      fileList(left_out, (file) => LEFT_OUT[file.reason]),
    ),
  );
}

function fileList<File extends { path: string }>(files: File[], remark: (file: File) => string): string {
  const { shown, rest } = firstOf(files, MAX_LISTED_FILES);
  return blocks(list(shown.map((file) => `${code(file.path)} (${remark(file)})`)), rest);
}

function cost(report: AuditReport): string {
  const rows = report.stages.map(({ stage, model, done, reused, failed, pending, ...spent }) => [
    capitalize(stage),
    code(model.replaceAll('|', '¦')),
    done,
    reused,
    failed,
    pending,
    costText(spent),
  ]);
  const total = ['**Total**', '', '', '', '', '', `**${costText(report)}**`];
  return blocks(
    '## Cost',
    table(['Stage', 'Model', 'Done', 'Reused', 'Failed', 'Pending', 'Cost'], [...rows, total], 2),
    providersSentence(report, code),
  );
}

/** Columns after the first `textColumns` hold numbers, and are aligned right. */
function table(head: string[], rows: (string | number)[][], textColumns: number): string {
  const rule = head.map((_, column) => (column < textColumns ? '---' : '--:'));
  return [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
