import type { Config } from '../../config/schema.ts';
import type { SessionPurpose } from '../../events/event.ts';
import { findMarkers } from '../../git/merge.ts';
import type { Executor, WorkspacePlace } from '../../jobs/job.ts';
import { type BranchPosition, branchOf } from '../../landing/bead-branch.ts';
import type { ConfidentialBeads } from '../../tracker/confidential-beads.ts';
import { type BeadDetail, requireBead } from '../../tracker/tracker.ts';
import { digestsOf } from '../agent/bead-text.ts';
import { coderSession } from '../agent/coder-session.ts';
import { type PromptSettings, sessionPrompts } from '../agent/session-prompts.ts';
import type { Sessions } from '../agent/sessions.ts';
import { Steering } from '../agent/steering.ts';
import type { BeadToolHandler } from '../agent/tool-handler.ts';
import type { AttemptOutcome } from '../bead/outcome.ts';
import type { WorkingRecord } from '../bead/record.ts';
import type { TrackerReader } from '../publisher.ts';
import type { BeadRun } from '../schedule/bead-run.ts';
import type { StateStore } from '../state/store.ts';
import { type BeadBranches, obstacleAt } from './branches.ts';

export interface SessionStepParts {
  config: Pick<Config, 'agent' | 'claude' | 'follow_up'>;
  prompts: PromptSettings;
  /** A workspace at `commit`, whose landing branch is at `base`. */
  placeAt(this: void, commit: string, base?: string): WorkspacePlace;
  branches: BeadBranches;
  tracker: TrackerReader;
  confidential: ConfidentialBeads;
  store: StateStore;
  executor: Executor;
  sessions: Sessions;
  tools: BeadToolHandler;
}

/** Runs one session of a bead's agent, on the bead's branch. */
export class SessionStep {
  readonly #parts: SessionStepParts;

  constructor(parts: SessionStepParts) {
    this.#parts = parts;
  }

  async take(record: WorkingRecord, run: BeadRun): Promise<AttemptOutcome> {
    const { branches, tracker, store, executor } = this.#parts;
    const { id, attempt } = record;
    const wasSent = attempt.sentId === attempt.jobId;
    const found = await this.#readBranch(record);
    const obstacle = obstacleAt(record, found);
    if (obstacle !== undefined) return obstacle;
    // A job that another machine may still have is taken over, and must stay on the commits that it started from.
    const takesOver = wasSent && executor.jobsOutliveUs === true;
    // The agent had decided when it was cut off.
    if (attempt.decision !== undefined && !takesOver)
      return { kind: 'session_ended', end: { kind: 'finished', text: '' }, denials: [] };

    const base = found.hasWork ? found.base : (record.base ?? found.base);
    const stays = {
      position: { ...found, base, head: found.hasWork ? found.head : (base ?? found.head) },
      conflicts: [],
    };
    const [{ position, conflicts }, bead] = await Promise.all([
      takesOver || attempt.step === 'follow_up' ? stays : branches.catchUp(id, found),
      requireBead(tracker, id),
    ]);
    const sent = takesOver ? undefined : digestsOf(bead);
    const head = position.hasWork ? position.head : undefined;
    await store.apply(id, {
      kind: 'prepared',
      head,
      base: position.base,
      conflicts,
      heard: sent,
      agent: run.choice.agent,
    });
    return this.#converse(run, { bead, position, steering: new Steering(id, tracker, store, sent) });
  }

  /** Makes a workspace and an agent ready for the first session. */
  prepare(tip: string): void {
    const { executor, placeAt, config } = this.#parts;
    const place = { ...placeAt(tip), branch: 'atari/next' };
    const session = coderSession(config, { agent: config.agent.name, model: config.agent.model || undefined });
    executor.prepare?.({ kind: 'session', id: 'next', place, session: { ...session, prompt: '' } });
  }

  /** Work that a crash or a failure left in a workspace is put on the branch first. */
  async #readBranch(record: WorkingRecord): Promise<BranchPosition> {
    const { branches, executor, placeAt } = this.#parts;
    const position = await branches.read(record);
    if (record.base === undefined || position.inUse) return position;
    await executor.recover?.(placeAt(position.tip), branchOf(record.id));
    return branches.read(record);
  }

  async #converse(
    run: BeadRun,
    { bead, position, steering }: { bead: BeadDetail; position: BranchPosition; steering: Steering },
  ): Promise<AttemptOutcome> {
    const { config, prompts, placeAt, branches, confidential, store, sessions, tools } = this.#parts;
    const { id } = bead;
    const record = store.record(id) as WorkingRecord;
    const purpose = record.attempt.step as SessionPurpose;
    const brief = confidential.includes(bead) ? confidential.brief(bead) : undefined;
    const session = {
      ...coderSession(config, run.choice, purpose === 'follow_up' ? config.follow_up.max_turns : undefined),
      ...sessionPrompts(prompts, record, { bead, brief }),
    };
    const place = { ...placeAt(position.head, position.base), branch: branchOf(id) };
    const { end, commit, denials, leftOut, changedAfterClose } = await sessions.run(
      run,
      { kind: 'session', id: record.attempt.jobId, place, session },
      {
        purpose,
        answer: (request) => tools.answer(bead, request),
        news: () => steering.news(run.takeNudge()),
        onEvent: (event) => {
          if (event.type === 'reply') steering.replied();
          // If the disk is full, the first booking says so.
          if (event.type === 'started') void store.apply(id, { kind: 'session_started', sessionId: event.sessionId });
        },
      },
    );
    // The agent has heard of every conflict now, so only those that still show remain.
    const conflicts =
      end.kind === 'finished' && commit ? await findMarkers(branches.repo.root, commit, record.conflicts) : undefined;
    const head = commit === position.head ? undefined : commit;
    return {
      kind: 'session_ended',
      end,
      head,
      denials: denials.map(({ advice }) => advice),
      conflicts,
      leftOut,
      changedAfterClose,
    };
  }
}
