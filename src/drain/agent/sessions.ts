import type { Config } from '../../config/schema.ts';
import type { SessionPurpose } from '../../events/event.ts';
import type { Executor, SessionJob, SessionJobOutcome } from '../../jobs/job.ts';
import type { Ledger } from '../../jobs/ledger.ts';
import type { SessionEvent, SessionLink, SessionReply, SessionRequest } from '../../runners/session.ts';
import { clip } from '../../support/text.ts';
import { isOverBudget } from '../bead/attempt.ts';
import type { Publisher } from '../publisher.ts';
import type { AgentHolds } from '../schedule/agent-holds.ts';
import type { BeadRun } from '../schedule/bead-run.ts';
import type { StateStore } from '../state/store.ts';
import { editDiff } from './edit-diff.ts';

const EVENT_TEXT_LIMIT = 4000;

export interface SessionsParts {
  executor: Executor;
  store: StateStore;
  publisher: Publisher;
  ledger: Ledger;
  agents: AgentHolds;
  budget: Config['budget'];
}

export interface SessionHandlers {
  purpose: SessionPurpose;
  /** Gets all requests but `spend`. */
  answer: SessionLink['ask'];
  onEvent?(event: SessionEvent): void;
  /** Gives what the model must be told before its next request. */
  news?(): Promise<string>;
}

/** Runs sessions for beads: books every reply against both budgets, and reports what happens as events. */
export class Sessions {
  readonly #parts: SessionsParts;

  constructor(parts: SessionsParts) {
    this.#parts = parts;
  }

  async run(run: BeadRun, job: SessionJob, handlers: SessionHandlers): Promise<SessionJobOutcome> {
    const { executor, publisher } = this.#parts;
    const bead_id = run.id;
    const startedAt = Date.now();
    let agent: string = run.choice.agent;
    // Masked on the way in, so that no secret reaches the state file either.
    const link: SessionLink = {
      signal: run.signal,
      onEvent: (event) => {
        handlers.onEvent?.(event);
        if (event.type === 'started') agent = event.agent;
        this.#report(run, publisher.mask(event), { purpose: handlers.purpose, agent });
      },
      ask: async (request) =>
        publisher.mask(
          request.type === 'spend'
            ? await this.#book(run, request, handlers)
            : await handlers.answer(publisher.mask(request)),
        ),
    };
    const outcome = publisher.mask(await executor.runSession({ ...job, session: publisher.mask(job.session) }, link));
    run.session = undefined;
    const { end, turns, costUsd: cost_usd, sessionId, guessed } = outcome;
    if (end.kind === 'timeout')
      publisher.emit({ type: 'session.timeout', bead_id, agent, timeout_ms: job.session.idleTimeoutMs });
    if (sessionId !== undefined) {
      const cost = { cost_usd, cost_guessed: guessed || undefined };
      publisher.emit({
        type: 'session.end',
        bead_id,
        agent,
        end: end.kind,
        turns,
        ...cost,
        duration_ms: Date.now() - startedAt,
      });
    }
    return outcome;
  }

  async #book(
    run: BeadRun,
    { usd, guessed }: Extract<SessionRequest, { type: 'spend' }>,
    handlers: SessionHandlers,
  ): Promise<SessionReply> {
    const { store, publisher, ledger, budget } = this.#parts;
    const withinRun = run.reservation.book(usd);
    if (usd > 0) {
      run.costUsd += usd;
      store.noteCost(usd, guessed);
      const cost = { cost_usd: usd, cost_guessed: guessed || undefined };
      publisher.emit({ type: 'turn.complete', bead_id: run.id, turn: run.turn, ...cost });
      await store.apply(run.id, { kind: 'spent', usd });
    }
    const record = store.record(run.id);
    const ok = withinRun && !isOverBudget(record, budget);
    const left = Math.min(
      (ledger.limitUsd || Infinity) - ledger.spentUsd,
      (budget.bead_max_usd || Infinity) - record.costUsd,
    );
    return { ok, text: (ok && (await handlers.news?.())) || '', leftUsd: left === Infinity ? undefined : left };
  }

  #report(run: BeadRun, event: SessionEvent, { purpose, agent }: { purpose: SessionPurpose; agent: string }): void {
    const { publisher, agents } = this.#parts;
    const bead_id = run.id;
    const short = (text: string): string => clip(text, EVENT_TEXT_LIMIT);
    switch (event.type) {
      case 'started': {
        const { sessionId: session_id, model } = event;
        run.session = { purpose };
        return publisher.emit({
          type: 'session.start',
          bead_id,
          purpose,
          agent,
          session_id,
          model,
          worker: run.worker,
        });
      }
      case 'reply':
        run.turn++;
        return agents.recovered(run.choice);
      case 'text':
        if (event.text.trim() !== '') publisher.emit({ type: 'claude.text', bead_id, agent, text: short(event.text) });
        return;
      case 'tool_use': {
        const { id: tool_id, tool } = event;
        const [summary, input] = [short(event.summary), short(JSON.stringify(event.input))];
        run.session = { purpose, activity: `${tool} ${publisher.quote(bead_id, summary, '')}`.trim() };
        return publisher.emit({
          type: 'claude.tool_use',
          bead_id,
          agent,
          tool_id,
          tool,
          summary,
          input,
          diff: editDiff(event.input),
        });
      }
      case 'tool_result': {
        const { id: tool_id, isError: is_error, text } = event;
        run.session = { purpose };
        return publisher.emit({ type: 'claude.tool_result', bead_id, agent, tool_id, is_error, content: short(text) });
      }
      default:
        return;
    }
  }
}
