import { EXIT } from '../../support/errors.ts';
import { rank } from '../pipeline/findings.ts';
import type { AuditReport, ListedFinding, Severity } from './report.ts';

/** The findings of a list that `--fail-on` is about. A baseline excuses one unless it has got worse; an earlier run never does. */
export function gated(report: AuditReport, list: ListedFinding[], failOn: Severity | null): ListedFinding[] {
  const baselined = report.comparison?.against.kind === 'baseline';
  return list.filter(
    ({ severity, status, earlier_severity: milder }) =>
      failOn && rank(severity) <= rank(failOn) && !(baselined && status === 'persisting' && !milder),
  );
}

export function exitCodeOf(report: AuditReport, failOn: Severity | null): number {
  if (gated(report, report.findings, failOn).length > 0) return EXIT.findings;
  if (report.state === 'budget') return EXIT.budget;
  return report.complete && gated(report, report.unverified, failOn).length === 0 ? EXIT.done : EXIT.incomplete;
}
