import { countOf } from '../../support/text.ts';
import { NO_CWE } from '../fingerprint.ts';
import { type Finding, isConfirmed, isUnreachable, rank, worstSeverity } from '../pipeline/findings.ts';
import type { Claim } from '../pipeline/stage-task.ts';
import { type Audit, filesInScope } from '../runs/run.ts';
import { compare } from './comparison.ts';
import { buildCoverage, coverageProblems } from './coverage.ts';
import { isGone, type ReportEntry, readEntries } from './entries.ts';
import { providersOf } from './providers.ts';
import {
  type AuditReport,
  type ListedFinding,
  type Funnel,
  SEVERITIES,
  type Severity,
  STAGES,
  type StageTotals,
  type Variant,
} from './report.ts';
import { secretMasker } from './secrets.ts';

const STOPPED = {
  running: 'The run is still going on.',
  interrupted: 'The run was interrupted.',
  budget: 'The budget was reached.',
  outage: 'The run could not go on.',
};

/** Builds the report from what is stored, in whatever state the run is. */
export function buildReport(audit: Audit): AuditReport {
  const { run, inputs, tasks } = audit;
  const all = readEntries(audit);
  const entries = all.flatMap(withoutResolved);
  const mask = secretMasker([...all.flatMap(({ members }) => members.flatMap(claimsOf)), ...inputs.earlier]);
  const { findings, unverified, dismissed } = mask(listsOf(audit, entries));
  const coverage = buildCoverage(audit, all);
  const reasons = [...incompleteReasons(audit), ...coverageProblems(coverage)];
  const selection = { incremental: run.incremental, sweep: run.sweep, ...run.globs };
  const stages = stageTotals(audit);
  const counts = SEVERITIES.map((level) => [level, findings.filter(({ severity }) => severity === level).length]);
  return {
    format_version: 1,
    run_id: run.id,
    tool_version: run.toolVersion,
    started_at: run.startedAt,
    ended_at: run.endedAt,
    target: { repo_path: run.repo, subfolder: run.subfolder, commit: run.commit, dirty: run.dirty },
    scope: run.base
      ? {
          kind: 'diff',
          ...selection,
          base: run.base.ref,
          merge_base: run.base.mergeBase,
          changed_files: filesInScope(inputs).map(({ path }) => path),
          deleted_files: inputs.deleted,
        }
      : { kind: 'full', ...selection },
    state: run.state,
    complete: reasons.length === 0,
    incomplete_reasons: reasons,
    notices: run.notices,
    ...totalCost(stages),
    stages,
    providers: providersOf(audit),
    summary: {
      total: findings.length,
      by_severity: Object.fromEntries(counts) as Record<Severity, number>,
      ...mask({ text: tasks.of('report').findLast(({ result }) => result)?.result?.summary || null }),
    },
    funnel: funnelOf(entries),
    findings,
    unverified,
    dismissed,
    comparison: mask(compare(audit, all, findings)),
    coverage: { ...coverage, ...mask({ gaps: coverage.gaps, failed_tasks: coverage.failed_tasks }) },
  };
}

export function stageTotals({ run, tasks }: Audit): StageTotals[] {
  return STAGES.map((stage) => {
    const ofStage = tasks.of(stage);
    const count = (state: string): number => ofStage.filter((task) => task.state === state).length;
    return {
      stage,
      model: run.models[stage],
      done: count('done'),
      reused: ofStage.filter(({ reused }) => reused).length,
      failed: count('failed'),
      pending: count('pending'),
      cost_usd: rounded(ofStage.reduce((sum, { costUsd }) => sum + costUsd, 0)),
      ...(ofStage.some(({ costGuessed }) => costGuessed) && { cost_guessed: true }),
    };
  });
}

export function totalCost(stages: StageTotals[]): Pick<AuditReport, 'cost_usd' | 'cost_guessed'> {
  return {
    cost_usd: rounded(stages.reduce((sum, { cost_usd: usd }) => sum + usd, 0)),
    ...(stages.some((stage) => stage.cost_guessed) && { cost_guessed: true }),
  };
}

/** An earlier finding that nobody raised again and that is gone is listed as resolved, and nowhere else. */
function withoutResolved(entry: ReportEntry): ReportEntry[] {
  if (!isGone(entry)) return [entry];
  const members = entry.members.filter(({ rechecked, earlier }) => !(rechecked && earlier?.reported));
  const lead = members.includes(entry.lead) ? entry.lead : members[0];
  return lead === undefined ? [] : [{ ...entry, lead, members }];
}

function listsOf({ tasks }: Audit, entries: ReportEntry[]): Pick<AuditReport, ReportEntry['list']> {
  const advice = tasks.of('report').flatMap(({ result }) => result?.recommendations ?? []);
  const adviceFor = new Map(advice.map(({ fingerprint, text }) => [fingerprint, text]));
  const lists: Pick<AuditReport, ReportEntry['list']> = { findings: [], unverified: [], dismissed: [] };
  for (const entry of entries) {
    const finding = toListed(entry);
    const { trace } = finding;
    if (entry.triage) {
      const cause = entry.triage.state === 'accepted' ? 'accepted' : 'false_positive';
      lists.dismissed.push({ ...finding, cause, reason: entry.triage.reason });
    } else if (entry.list === 'unverified')
      lists.unverified.push({ ...finding, cause: entry.cause, reason: entry.reason });
    else if (entry.list === 'dismissed') lists.dismissed.push({ ...finding, cause: entry.cause, reason: entry.reason });
    else if (trace) lists.findings.push({ ...finding, trace, recommendation: adviceFor.get(entry.lead.key) ?? null });
  }
  for (const list of Object.values(lists)) list.sort(bySeverityAndPlace);
  return lists;
}

function toListed({ list, lead, members, rootCause }: ReportEntry): ListedFinding {
  const { claim, validate, trace } = lead;
  const known = members.flatMap(({ earlier }) =>
    earlier?.compared && (earlier.reported || list !== 'findings') ? earlier : [],
  );
  const counted = members.filter((member) => member === lead || !isUnreachable(member));
  const severity = worstSeverity(counted);
  const claimed = worstSeverity(counted.flatMap(claimsOf));
  const before = worstSeverity(known.map(({ comparedSeverity = severity }) => ({ severity: comparedSeverity })));
  const claims = members.flatMap(claimsOf);
  const tools = [...new Set(claims.flatMap(({ tool }) => tool ?? []))];
  const named = [claim.cwe, validate?.result?.cwe, ...claims.map(({ cwe }) => cwe)];
  const { reachable = null, rationale = '', call_chain = [] } = trace?.result ?? {};
  return {
    ...toVariant(claim),
    severity,
    cwe: named.find((cwe) => cwe !== undefined && cwe !== NO_CWE) ?? NO_CWE,
    description: claim.description,
    evidence: claim.evidence,
    confidence: claim.confidence,
    excerpt: claim.excerpt,
    status: known.length > 0 ? 'persisting' : 'new',
    validation: validate?.result ? { verdict: validate.result.verdict, rationale: validate.result.rationale } : null,
    trace: reachable === null ? null : { reachable, rationale, call_chain },
    root_cause: rootCause ?? null,
    variants: claims.filter((other) => other !== claim).map(toVariant),
    ...(tools.length > 0 && { tools }),
    ...(claimed !== severity && { claimed_severity: claimed }),
    ...(known.length > 0 && rank(severity) < rank(before) && { earlier_severity: before }),
  };
}

function claimsOf({ claim, repeats }: Finding): Claim[] {
  return [claim, ...repeats];
}

function toVariant({ finding_id, fingerprint, title, severity, cwe, file, line_start, line_end }: Claim): Variant {
  return { finding_id, fingerprint, title, severity, cwe, file, line_start, line_end };
}

function bySeverityAndPlace(a: ListedFinding, b: ListedFinding): number {
  return (
    rank(a.severity) - rank(b.severity) ||
    Number(a.file > b.file) - Number(a.file < b.file) ||
    a.line_start - b.line_start
  );
}

function funnelOf(entries: ReportEntry[]): Funnel {
  const distinct = entries.flatMap(({ members }) => members);
  return {
    raw: distinct.reduce((sum, { repeats }) => sum + 1 + repeats.length, 0),
    distinct: distinct.length,
    confirmed: distinct.filter(isConfirmed).length,
    root_causes: entries.filter(({ lead }) => isConfirmed(lead)).length,
    reported: entries.filter(({ list, triage }) => list === 'findings' && !triage).length,
  };
}

/** These go to logs that may be public, so they hold counts and nothing about a finding. */
function incompleteReasons({ run, inputs, tasks }: Audit): string[] {
  const reasons = run.state === 'finished' ? [] : [run.stopReason ?? STOPPED[run.state]];
  for (const stage of STAGES) {
    const failures = tasks.of(stage).flatMap(({ failure }) => failure ?? []);
    const refused = failures.filter((failure) => failure.refused).length;
    if (refused > 0) reasons.push(`The provider refused ${countOf(refused, `${stage} task`)}.`);
    if (failures.length > refused) reasons.push(`${countOf(failures.length - refused, `${stage} task`)} failed.`);
  }
  const hunted = tasks.of('hunt').some(({ state }) => state === 'done');
  return hunted || filesInScope(inputs).length === 0 ? reasons : [...reasons, 'No hunt has finished.'];
}

function rounded(usd: number): number {
  return Math.round(usd * 1e6) / 1e6;
}
