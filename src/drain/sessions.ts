import { summarizeInput } from '../runners/claude-code/permissions.ts';
import type { SessionEvent, SessionLink, SessionReply, SessionSpec } from '../runners/session.ts';
import type { SessionPurpose } from '../events/event.ts';
import type { SessionJob, SessionJobOutcome } from '../jobs/job.ts';
import type { BudgetReservation } from '../jobs/ledger.ts';
import { clip } from '../support/text.ts';
import type { Bead } from '../tracker/tracker.ts';
import { BEAD_TOOLS } from './bead-tools.ts';
import type { DrainContext } from './context.ts';
import type { ActiveBead } from './handle.ts';
import { promptText } from './prompt.ts';
import type { BeadRecord } from './state-format.ts';

const EVENT_TEXT_LIMIT = 4000;

/** A session that works on a bead, less its prompts. */
export function coderSession(
  { config }: DrainContext,
  maxTurns = config.claude.max_turns,
): Omit<SessionSpec, 'prompt'> {
  return {
    profile: { kind: 'coder', instructions: promptText('instructions'), extraArgs: config.claude.extra_args },
    resumable: true,
    maxTurns: maxTurns || undefined,
    idleTimeoutMs: config.claude.timeout,
    tools: BEAD_TOOLS,
  };
}

export interface SessionOwner {
  bead: Bead;
  record: BeadRecord;
  reservation: BudgetReservation;
  /** Kept up to date for `status`. */
  view: ActiveBead;
  signal: AbortSignal;
}

/** Runs one attempt's sessions: books every reply against both budgets, and reports what happens as events. */
export class Sessions {
  /** What this attempt has spent since it started or was continued. */
  costUsd = 0;
  readonly #context: DrainContext;
  readonly #owner: SessionOwner;

  constructor(context: DrainContext, owner: SessionOwner) {
    this.#context = context;
    this.#owner = owner;
  }

  get overBeadBudget(): boolean {
    const limit = this.#context.config.budget.bead_max_usd;
    return limit > 0 && this.#owner.record.costUsd >= limit;
  }

  /** `answer` gets all requests but `spend`. */
  async run(job: SessionJob, purpose: SessionPurpose, answer: SessionLink['ask']): Promise<SessionJobOutcome> {
    const { executor, bus, diagnostics } = this.#context;
    const { bead, signal, view } = this.#owner;
    const startedAt = Date.now();
    diagnostics.debug('Dispatching a session', { bead: bead.id, purpose, job: job.id });
    const outcome = await executor.runSession(job, {
      signal,
      onEvent: (event) => this.#report(event, purpose),
      ask: (request) => (request.type === 'spend' ? this.#book(request.usd) : answer(request)),
    });
    view.activity = undefined;
    const { end, turns, costUsd, sessionId } = outcome;
    if (end.kind === 'timeout')
      bus.emit({ type: 'session.timeout', bead_id: bead.id, timeout_ms: job.session.idleTimeoutMs });
    if (sessionId !== undefined) {
      bus.emit({
        type: 'session.end',
        bead_id: bead.id,
        end: end.kind,
        turns,
        cost_usd: costUsd,
        duration_ms: Date.now() - startedAt,
      });
    }
    return outcome;
  }

  async #book(usd: number): Promise<SessionReply> {
    const { state, ledger, bus } = this.#context;
    const { bead, record, reservation, view } = this.#owner;
    const withinRun = reservation.book(usd);
    if (usd > 0) {
      this.costUsd += usd;
      view.cost_usd = record.costUsd += usd;
      if (state.run !== undefined) state.run.costUsd = ledger.spentUsd;
      bus.emit({ type: 'turn.complete', bead_id: bead.id, turn: view.turn, cost_usd: usd });
      await state.save();
    }
    return { ok: withinRun && !this.overBeadBudget, text: '' };
  }

  #report(event: SessionEvent, purpose: SessionPurpose): void {
    const { bus, guard, outages, state } = this.#context;
    const { bead, record, view } = this.#owner;
    const bead_id = bead.id;
    // Progress lines and logs get published, and what a model says about an open finding must not be.
    const shown = (text: string): string => (guard.guards(bead) ? '' : clip(text, EVENT_TEXT_LIMIT));
    switch (event.type) {
      case 'started':
        if (purpose !== 'recheck' && record.progress !== undefined) {
          // A job that moves to another machine starts afresh, and what it asked for before no longer holds.
          Object.assign(record.progress, { sessionId: event.sessionId, verdict: undefined });
          // If the disk is full, the first booking says so.
          state.save().catch(() => {});
        }
        view.phase = (
          {
            repair: 'repairing',
            follow_up: 'follow_up',
            recheck: 'rechecking',
            work: 'working',
            continue: 'working',
          } as const
        )[purpose];
        return bus.emit({ type: 'session.start', bead_id, purpose, session_id: event.sessionId, model: event.model });
      case 'reply':
        view.turn++;
        return outages.recovered();
      case 'text':
        return shown(event.text).trim() === ''
          ? undefined
          : bus.emit({ type: 'claude.text', bead_id, text: shown(event.text) });
      case 'tool_use': {
        const summary = shown(summarizeInput(event.input));
        view.activity = `${event.tool.replace('mcp__atari__', '')} ${summary}`.trim();
        return bus.emit({
          type: 'claude.tool_use',
          bead_id,
          tool_id: event.id,
          tool: event.tool,
          summary,
          input: shown(JSON.stringify(event.input)),
        });
      }
      case 'tool_result':
        view.activity = undefined;
        return bus.emit({
          type: 'claude.tool_result',
          bead_id,
          tool_id: event.id,
          is_error: event.isError,
          content: shown(event.text),
        });
      case 'text_delta':
        return undefined;
    }
  }
}
