// Sentences and labels that the formats share, so that all of them say the same about a run.
import { basename } from 'node:path';
import { countOf, formatDuration, formatUsd } from '../../../support/text.ts';
import type {
  AuditReport,
  Comparison,
  FailedTask,
  LeftOutReason,
  ListedFinding,
  Location,
  SetAsideFinding,
} from '../report.ts';
import { showName } from '../../../support/foreign-text.ts';

export type SetAside = AuditReport['unverified' | 'dismissed'][number];

export const CAUSES: Record<SetAside['cause'], string> = {
  citation: 'Citation did not match',
  failed: 'Check failed',
  undecided: 'Undecided',
  pending: 'Not checked yet',
  disputed: 'Disputed',
  rejected: 'Disproved',
  unreachable: 'Unreachable',
  out_of_scope: 'Out of scope',
  false_positive: 'Triaged as a false positive',
  accepted: 'Triaged as accepted',
};

export const LEFT_OUT: Record<LeftOutReason, string> = {
  excluded: 'excluded',
  vendored: 'vendored',
  generated: 'generated',
  lockfile: 'lockfile',
  data: 'translation or drawing',
  binary: 'binary',
  too_large: 'too large',
  link: 'symbolic link',
  special: 'not a regular file',
  unreadable: 'unreadable',
  name: 'unusable name',
};

export const EXPLANATIONS = {
  incomplete:
    'Part of the work failed or did not run, or part of the code is unread. The absence of a finding here says nothing about the code.',
  unverified: 'A check failed, was undecided or has not run, or it disputes an earlier finding. These may be real.',
  dismissed: 'Raised, and then disproved, found unreachable or out of scope, or set aside by a maintainer.',
  resolved: 'Checked again after the code changed, and gone.',
  disputed: 'A check went against these, though their code is unchanged. Settle them with `atari audit triage`.',
  unknown: 'Not checked in this run. These may still be there.',
  gaps: 'Areas that were named as worth a look, and that no pass took up.',
  leftOut: 'Not in scope, so the coverage does not count them.',
  unreviewable: 'The change touches these, and no agent could be shown them.',
  limits: 'Findings are written by models and their citations are checked against the code. An audit can miss bugs.',
} as const;

/** The result in one line. It says "No findings" only when all work finished and nothing is left undecided. */
export function headline({ complete, findings, unverified, scope }: AuditReport): string {
  const found = findings.length === 0 ? 'nothing confirmed' : countOf(findings.length, 'finding');
  const open = unverified.length === 0 ? '' : `, ${unverified.length} unverified`;
  if (!complete) return `Incomplete audit: ${found} so far${open}`;
  if (findings.length > 0 || unverified.length > 0) return capitalize(`${found}${open}`);
  return scope.kind === 'diff' ? 'No findings in the changed files' : 'No findings';
}

export function projectName({ target }: AuditReport): string {
  return showName(basename(target.repo_path) || target.repo_path);
}

/** What was reviewed and when. `name` is foreign text that is shown as code, and `text` is ours. */
export function runFacts(report: AuditReport): { label: string; name?: string; text?: string }[] {
  const { target, scope, started_at, ended_at } = report;
  const reuse = `${scope.incremental ? ', incremental' : ''}${scope.sweep ? '' : ', no sweep'}`;
  const globs = Object.entries({ Paths: scope.paths, Excluded: scope.exclude }).filter(([, list]) => list.length > 0);
  const took = ended_at === null ? '' : `, took ${formatDuration(Date.parse(ended_at) - Date.parse(started_at))}`;
  return [
    { label: 'Run', name: report.run_id },
    target.commit === null
      ? { label: 'Commit', text: 'none, a plain folder' }
      : { label: 'Commit', name: target.commit.slice(0, 12), text: target.dirty ? 'with uncommitted changes' : '' },
    scope.kind === 'full'
      ? { label: 'Scope', text: `${globs.length > 0 ? 'part of the' : 'whole'} tree${reuse}` }
      : {
          label: 'Changes since',
          name: scope.base,
          text: `(only ${countOf(scope.changed_files.length + scope.deleted_files.length, 'file')}${reuse})`,
        },
    ...globs.map(([label, list]) => ({ label, name: list.join(' ') })),
    { label: 'Started', text: `${started_at.slice(0, 16).replace('T', ' ')} UTC${took}` },
    { label: 'Cost', text: costText(report) },
  ];
}

/** A run's or a stage's cost. */
export function costText({
  cost_usd: usd,
  cost_guessed: guessed,
}: Pick<AuditReport, 'cost_usd' | 'cost_guessed'>): string {
  return guessed ? `${formatUsd(usd)} (a guess)` : formatUsd(usd);
}

/** What sets a finding apart. A tool's name is foreign text. */
export function remarks({ tools, claimed_severity: claimed, earlier_severity: before }: ListedFinding): string[] {
  const all = [
    tools && `imported from ${tools.join(', ')}`,
    claimed && `claimed as ${claimed}`,
    before && `was ${before} before`,
  ];
  return all.filter((remark) => remark !== undefined);
}

export function funnelSteps({ funnel }: AuditReport): { label: string; count: number }[] {
  return [
    { label: 'Raised', count: funnel.raw },
    { label: 'Distinct', count: funnel.distinct },
    { label: 'Confirmed', count: funnel.confirmed },
    { label: funnel.root_causes === 1 ? 'Root cause' : 'Root causes', count: funnel.root_causes },
    { label: 'Reported', count: funnel.reported },
  ];
}

export function comparisonCounts({ new: added, persisting, resolved, disputed, unknown }: Comparison): string {
  const open = disputed.length > 0 ? `${disputed.length} disputed, ` : '';
  return `${added} new, ${persisting} persisting, ${resolved.length} resolved, ${open}${unknown.length} unknown`;
}

export function comparedWith({ against }: Comparison): { kind: string; name: string } {
  return { kind: against.kind, name: against.kind === 'run' ? against.run_id : against.path };
}

export function coverageSentence({ coverage, scope }: AuditReport): string {
  const files = countOf(coverage.files_total, scope.kind === 'diff' ? 'changed file' : 'file');
  return `Agents were shown ${coverage.percent_read}% of the lines in scope, in ${coverage.files_read} of ${files}.`;
}

export function failureLabel({ stage, refused }: FailedTask): string {
  return `${capitalize(stage)} ${refused ? 'refused by the provider' : 'failed'}`;
}

/** A set-aside finding's reason often is the validator's or tracer's rationale, which is then not said twice. */
export function unlessReason(rationale: string | undefined, finding: Partial<SetAsideFinding>): string | undefined {
  return rationale === finding.reason ? undefined : rationale;
}

export function place({ file, line_start, line_end }: Location): string {
  return `${file}:${line_start}${line_end > line_start ? `-${line_end}` : ''}`;
}

/** The start of a list that can be as long as the tree, and a sentence about the rest. */
export function firstOf<T>(items: T[], limit: number): { shown: T[]; rest: string | undefined } {
  const rest = items.length > limit ? `${items.length - limit} more are in the JSON report.` : undefined;
  return { shown: items.slice(0, limit), rest };
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Empty when no session started. `show` marks up the names. */
export function providersSentence({ providers }: AuditReport, show = (name: string): string => name): string {
  const parts = providers.map(
    ({ name, host, stages }) => `${show(name)}${host === null ? '' : ` at ${show(host)}`} (${show(stages.join(', '))})`,
  );
  return parts.length === 0 ? '' : `The code was sent to ${new Intl.ListFormat('en').format(parts)}.`;
}
