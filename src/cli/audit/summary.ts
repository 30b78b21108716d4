// A run in counts. Nothing here names a finding, as the output of CI is often public.
import { gated } from '../../audit/report/exit-code.ts';
import { comparisonCounts, costText, funnelSteps, headline } from '../../audit/report/formats/wording.ts';
import { type AuditReport, SEVERITIES, type Severity } from '../../audit/report/report.ts';
import { countOf, formatUsd } from '../../support/text.ts';

export function summarize(report: AuditReport): string[] {
  const { summary, comparison, coverage, stages } = report;
  const severities = SEVERITIES.flatMap((level) =>
    summary.by_severity[level] ? `${summary.by_severity[level]} ${level}` : [],
  );
  const against = comparison?.against.kind === 'run' ? `the run ${comparison.against.run_id}` : 'the baseline';
  const rows = {
    Funnel: funnelSteps(report)
      .map(({ label, count }) => `${count} ${label.toLowerCase()}`)
      .join(' > '),
    Reported: severities.join(', ') || 'none',
    'Set aside': `${report.unverified.length} unverified, ${report.dismissed.length} dismissed`,
    Compared: comparison && `${comparisonCounts(comparison)}, against ${against}`,
    Coverage: `${coverage.percent_read}% of lines, ${coverage.files_read} of ${countOf(coverage.files_total, 'file')} read, ${coverage.left_out.length} left out, ${countOf(coverage.gaps.length, 'gap')}`,
    Cost: `${costText(report)}${report.cost_guessed ? '. A price or a count of tokens is unknown; set `prices` in the config.' : ''}`,
  };
  const stageRows = stages.map(({ stage, done, reused, failed, pending, cost_usd: usd, cost_guessed: guessed }) => {
    const counts = Object.entries({ reused, failed, pending }).flatMap(([name, count]) =>
      count ? `, ${count} ${name}` : [],
    );
    return `  ${stage.padEnd(10)} ${formatUsd(usd).padStart(8)}  ${done} done${counts.join('')}${guessed ? '; the cost is a guess' : ''}`;
  });
  return [
    `${headline(report)} (run ${report.run_id}, ${report.state})`,
    ...report.incomplete_reasons.map((reason) => `  ${reason}`),
    '',
    ...stageRows,
    '',
    ...Object.entries(rows).flatMap(([label, text]) => (text ? `  ${label.padEnd(10)} ${text}` : [])),
  ];
}

export function nextSteps(report: AuditReport, failOn: Severity | null): string[] {
  const { run_id: id, state, complete } = report;
  const failing = gated(report, report.findings, failOn).length;
  const open = gated(report, report.unverified, failOn).length;
  const resume = `atari audit run --resume --run-id ${id}${state === 'budget' ? ' --max-cost-usd <a higher total>' : ''}`;
  return [
    '',
    ...(failing + open > 0
      ? [`At or above --fail-on ${failOn}: ${countOf(failing, 'finding')}, ${open} unverified.`]
      : []),
    `Read the report: atari audit report --run-id ${id}`,
    ...(complete || state === 'running' ? [] : [`Continue the run: ${resume}`]),
  ];
}
