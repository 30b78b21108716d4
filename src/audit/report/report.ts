// The report, exactly as `--format json` prints it. Every text in it comes from a model or from the audited code, and
// is untrusted. Paths are relative to the audited folder, with `/` between their parts; lines count from 1.

/** Most severe first. */
export const SEVERITIES = ['critical', 'high', 'medium', 'low', 'informational'] as const;
export type Severity = (typeof SEVERITIES)[number];

export const STAGES = ['recon', 'hunt', 'validate', 'gapfill', 'dedupe', 'trace', 'feedback', 'report'] as const;
export type Stage = (typeof STAGES)[number];

export interface AuditReport {
  format_version: 1;
  run_id: string;
  tool_version: string;
  /** ISO 8601 in UTC. `ended_at` is null while the run goes on, and after it was killed. */
  started_at: string;
  ended_at: string | null;
  /**
   * `subfolder` leads from the top of the checkout to the audited folder, and is usually empty. `commit` is null for a
   * plain folder. `dirty` says that the snapshot held uncommitted work.
   */
  target: { repo_path: string; subfolder: string; commit: string | null; dirty: boolean };
  scope: AuditScope;
  state: RunState;
  /** False when any work failed or is still to do, or too little was read; `incomplete_reasons` then says why, in sentences. */
  complete: boolean;
  incomplete_reasons: string[];
  /** What a reader must know to weigh the results, such as that Bash was withheld. */
  notices: Notice[];
  cost_usd: number;
  /** Part of the cost rests on a guessed price or count of tokens. Absent otherwise, here and in `stages`. */
  cost_guessed?: true;
  /** All eight, in the order of `STAGES`. */
  stages: StageTotals[];
  /** Who was sent code, for this run's answers or those that it reused. `host` is null for a cloud such as `bedrock`. */
  providers: { name: string; host: string | null; stages: Stage[] }[];
  /** Counts `findings` only. `text` is the Report stage's overview, or null if it did not run. */
  summary: { total: number; by_severity: Record<Severity, number>; text: string | null };
  funnel: Funnel;
  /** Confirmed and reachable. Like the next two lists, most severe first, then by file and line. */
  findings: ReportedFinding[];
  /** A check failed, was undecided or has not run yet; or it went against an earlier finding whose code is unchanged. */
  unverified: SetAsideFinding<'citation' | 'failed' | 'undecided' | 'pending' | 'disputed'>[];
  /** The last two causes are decisions of `audit triage`, and `reason` is then the maintainer's own. */
  dismissed: SetAsideFinding<'rejected' | 'unreachable' | 'out_of_scope' | 'false_positive' | 'accepted'>[];
  /** Null when there is nothing to compare with: every finding is then new. */
  comparison: Comparison | null;
  coverage: Coverage;
}

export type RunState = 'running' | 'finished' | 'interrupted' | 'budget' | 'outage';

/** With `--base`, only the change was reviewed, and the rest of the tree was context. */
export type AuditScope = (
  | { kind: 'full' }
  | { kind: 'diff'; base: string; merge_base: string; changed_files: string[]; deleted_files: string[] }
) & {
  incremental: boolean;
  /** False with `--no-sweep`. */
  sweep: boolean;
  /** The globs of `--path` and `--exclude`. */
  paths: string[];
  exclude: string[];
};

export interface Notice {
  kind: 'bash_withheld' | 'validation_not_independent';
  text: string;
}

export interface StageTotals {
  stage: Stage;
  model: string;
  /** Pieces of work. `reused` ones came from an earlier run at no cost, and are among `done`. */
  done: number;
  reused: number;
  failed: number;
  pending: number;
  cost_usd: number;
  cost_guessed?: true;
}

/** Each step is at most the one before it. */
export interface Funnel {
  /** Everything that hunters claimed, and findings of earlier runs that were checked again and are not resolved. */
  raw: number;
  /** After identical findings merged. */
  distinct: number;
  /** Those that Validate confirmed. */
  confirmed: number;
  /** After Dedupe merged those with one root cause. */
  root_causes: number;
  /** Those that Trace found reachable, less the triaged: the length of `findings`. */
  reported: number;
}

export interface Location {
  file: string;
  line_start: number;
  line_end: number;
}

/** A raw finding that was merged into another. */
export interface Variant extends Location {
  finding_id: string;
  fingerprint: string;
  title: string;
  severity: Severity;
  cwe: string;
}

export interface ListedFinding extends Variant {
  description: string;
  /** The hunter's quote of the cited lines. Here and in every other text, a secret is replaced by `[redacted]`. */
  evidence: string;
  confidence: number;
  /** The snapshot's own lines at and around the location. Null when the citation was wrong: the file may not exist. */
  excerpt: { first_line: number; lines: string[] } | null;
  /** `persisting` when the earlier run or the baseline had it, or one of its variants. */
  status: 'new' | 'persisting';
  validation: { verdict: 'confirmed' | 'rejected' | 'needs_more_info'; rationale: string } | null;
  trace: Trace | null;
  /** Dedupe's reason for merging the variants, if it did. */
  root_cause: string | null;
  variants: Variant[];
  /** The scanners that it or a variant was imported from. This and the next two are absent where they do not apply. */
  tools?: string[];
  /** What the hunter or the scanner said, if `severity` is another. */
  claimed_severity?: Severity;
  /** Its severity in the earlier run or the baseline, if it has got worse. The baseline then does not excuse it. */
  earlier_severity?: Severity;
}

export interface Trace {
  reachable: boolean;
  rationale: string;
  /** From the entry point to the flaw. It may be empty for a flaw that needs no flow of data, such as a key. */
  call_chain: { file: string; line: number; function: string }[];
}

export interface ReportedFinding extends ListedFinding {
  trace: Trace;
  /** Null when the Report stage did not run. */
  recommendation: string | null;
}

export interface SetAsideFinding<Cause extends string = string> extends ListedFinding {
  cause: Cause;
  /** For a person: the validator's or tracer's words, or what failed. */
  reason: string;
}

export interface Comparison {
  against: { kind: 'run'; run_id: string } | { kind: 'baseline'; path: string };
  /** Counts of `findings` by `status`. */
  new: number;
  persisting: number;
  /** Earlier findings that were checked again after their code changed, and are gone. */
  resolved: EarlierFinding[];
  /** Earlier findings that a check went against though their code is unchanged. They are in `unverified` too. */
  disputed: EarlierFinding[];
  /** Earlier findings that this run cannot speak for: outside its scope, or the check failed. */
  unknown: EarlierFinding[];
}

/** The location is the earlier one. A baseline file holds no model text, so `title` may be a neutral one. */
export interface EarlierFinding extends Location {
  fingerprint: string;
  title: string;
  severity: Severity;
  cwe: string;
  reason: string;
}

export interface Coverage {
  /** Files in scope, which are the length of `files`, and how many of them an agent was shown a part of. */
  files_total: number;
  files_read: number;
  /** The sums over `files`, and their ratio, rounded down. Below `min_percent` the run is incomplete. */
  lines_total: number;
  lines_read: number;
  percent_read: number;
  min_percent: number;
  /**
   * Sorted by path; up to 200,000. `lines_read` counts distinct lines that agents were shown, and is 0 if unread.
   * For a file that a change removed, the lines are those of its diff.
   */
  files: { path: string; lines: number; lines_read: number }[];
  /** Not in scope. Those with one of the first five reasons were there as context. */
  left_out: { path: string; reason: LeftOutReason }[];
  /** Those of `left_out` that the change under review touches, and that may hold code. They make the run incomplete. */
  unreviewable: { path: string; reason: LeftOutReason }[];
  /** Areas that a hunter or the program named and that no later pass took up. */
  gaps: { area: string; reason: string }[];
  failed_tasks: FailedTask[];
}

export type LeftOutReason =
  | 'excluded'
  | 'vendored'
  | 'generated'
  | 'lockfile'
  | 'data'
  | 'binary'
  | 'too_large'
  | 'link'
  | 'special'
  | 'unreadable'
  | 'name';

export interface FailedTask {
  stage: Stage;
  task_id: string;
  /** What the work was about, such as a hunt's bug class and scope. */
  subject: string;
  /** The provider declined the request. */
  refused: boolean;
  reason: string;
}
