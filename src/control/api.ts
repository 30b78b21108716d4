// What travels over the control socket. docs/control-api.md lists the routes.
import type { Config } from '../config/schema.ts';

export type {
  ActionResult,
  ActiveBead,
  AddedBead,
  BeadNode,
  BeadReport,
  DrainStatus,
  InboxItem,
  Phase,
  ShownDiff,
  TranscriptPart,
} from '../drain/handle.ts';

/** The running drain's settings for its UI, so that `attach` shows what `start` was told. */
export interface UiSettings {
  root: string;
  observer: Config['observer'];
  graph: Config['graph'];
}

/** One step of the observer's answer. `end` is the last; with `problem`, the answer is missing or incomplete. */
export type ObserverUpdate =
  | { type: 'text'; text: string }
  | { type: 'tool'; summary: string }
  /** The cost of all questions so far. */
  | { type: 'cost'; cost_usd: number }
  | { type: 'end'; problem?: string };

export interface ObserverExchange {
  question: string;
  answer: string;
  problem?: string;
}

export interface ObserverHistory {
  exchanges: ObserverExchange[];
  cost_usd: number;
}

export interface Observer {
  /** Resolves after the `end` update. Aborting cancels the answer. */
  ask(question: string, signal: AbortSignal, onUpdate: (update: ObserverUpdate) => void): Promise<void>;
  conversation(): ObserverHistory;
}
