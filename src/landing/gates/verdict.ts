import type { FileEdit } from '../../git/merge.ts';
import type { CommandOutcome } from '../../jobs/job.ts';
import type { NoVerdict } from '../lander.ts';

/** What the gates run on: a commit that adds the work of the beads `ids` to the landing branch. */
export interface GateTarget {
  commit: string;
  tree: string;
  ids: string[];
}

export interface GateTrial extends GateTarget {
  tip: string;
  /** A longer stack has failed, and this run only narrows the search. */
  searching: boolean;
  /** Is called when the verdict will take more runs. */
  onDoubt(): void;
}

/** `flaky` says that the gate fails only now and then, and never without the work. */
export type GateFailure = Extract<CommandOutcome, { kind: 'failed' }> & { flaky?: boolean };

/** `edited` passed, but changed files, so it says nothing about the tree that it was given. */
export type GateVerdict = { kind: 'passed' } | { kind: 'edited'; edits: FileEdit[] } | GateFailure | NoVerdict;
