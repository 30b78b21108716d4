import { landingRef } from '../../git/repository.ts';
import type { ChangeToCheck, Check } from '../../landing/check.ts';
import { requireBead } from '../../tracker/tracker.ts';
import { unheard } from '../agent/bead-text.ts';
import type { Sessions } from '../agent/sessions.ts';
import type { AttemptOutcome } from '../bead/outcome.ts';
import type { WorkingRecord } from '../bead/record.ts';
import type { TrackerReader } from '../publisher.ts';
import type { BeadRun } from '../schedule/bead-run.ts';
import { type BeadBranches, obstacleAt } from './branches.ts';

export interface CheckStepsParts {
  checks: Check[];
  branches: BeadBranches;
  tracker: TrackerReader;
  sessions: Sessions;
}

/** What comes between an agent's close and the gates: the program's own inspection, and then the readers' checks. */
export class CheckSteps {
  readonly #parts: CheckStepsParts;

  constructor(parts: CheckStepsParts) {
    this.#parts = parts;
  }

  async inspect(record: WorkingRecord): Promise<AttemptOutcome> {
    const { branches, tracker } = this.#parts;
    const [position, bead] = await Promise.all([branches.read(record), requireBead(tracker, record.id)]);
    // Work can land from a branch that is checked out.
    const obstacle = obstacleAt(record, { ...position, inUse: false });
    if (obstacle !== undefined) return obstacle;
    if (unheard(bead, record.attempt.heard) !== '') return { kind: 'outdated' };
    const { head, base, tip, hasWork } = position;
    const [isEmpty, due] = await Promise.all([
      branches.isEmpty(position),
      this.#due({ bead, repo: branches.repo.root, base: base ?? tip, commit: head }),
    ]);
    return { kind: 'inspected', head: hasWork ? head : undefined, base, isEmpty, needsChecks: due.length > 0 };
  }

  async check({ id, head, base, attempt }: WorkingRecord, run: BeadRun): Promise<AttemptOutcome> {
    const { branches, tracker, sessions } = this.#parts;
    const { root } = branches.repo;
    const from = base ?? landingRef(await branches.repoFor(id));
    const change = { bead: await requireBead(tracker, id), repo: root, base: from, commit: head ?? from };
    const doubts: string[] = [];
    for (const check of await this.#due(change)) {
      const verdict = await check.run(change, (job, answer) =>
        sessions.run(run, { ...job, id: `${attempt.jobId}-${check.name}` }, { purpose: check.name, answer }),
      );
      if (verdict.kind === 'undecided') return { kind: 'cut_short', end: verdict.end };
      if (verdict.kind === 'rejected') return { kind: 'needs_repair', advice: verdict.advice, reason: verdict.advice };
      if (verdict.kind === 'unsure') doubts.push(verdict.reason);
    }
    return { kind: 'checked', heldBecause: doubts.join('\n') || undefined };
  }

  async #due(change: ChangeToCheck): Promise<Check[]> {
    const applies = await Promise.all(this.#parts.checks.map((check) => check.applies(change)));
    return this.#parts.checks.filter((_, index) => applies[index]);
  }
}
