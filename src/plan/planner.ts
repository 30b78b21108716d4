import { hash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { resolveCommands } from '../config/detect.ts';
import type { LoadedConfig } from '../config/load.ts';
import { git } from '../git/git.ts';
import { openRepository, readLandingBranch } from '../git/repository.ts';
import { snapshotCommit } from '../git/snapshot-commit.ts';
import { askReader, type RunReader } from '../jobs/ask-reader.ts';
import { Ledger } from '../jobs/ledger.ts';
import { openLocalExecutor } from '../remote/open-executor.ts';
import type { SessionEnd, SessionEvent } from '../runners/session.ts';
import { readSecrets } from '../sandbox/secrets.ts';
import { readUserFile } from '../support/files.ts';
import { readPackageFile } from '../support/package-files.ts';
import { withScratch } from '../support/scratch.ts';
import { oneLine } from '../support/text.ts';
import { stateFolder } from '../support/user-folders.ts';
import { writeDurably } from '../support/write-durably.ts';
import { type Backlog, isFinished } from '../tracker/tracker.ts';
import { Plan } from './plan.ts';

const MOST_OPEN_BEADS = 300;
const KeptPlan = z.object({ version: z.literal(1), plan: Plan });

export interface PlanRequest {
  specification: string;
  /** Absent while the project has no tracker. */
  backlog?: Backlog;
  /** Asks the model even if a plan for this specification is kept. */
  anew: boolean;
  onEvent(this: void, event: SessionEvent): void;
}

/** `kept` says that the plan was made earlier, and cost nothing now. */
export type PlanOutcome = ({ plan: Plan; kept: boolean } | { end: SessionEnd }) & { costUsd: number; guessed: boolean };

/** The same for a specification however its lines end or are spaced. */
export function digestOf(specification: string): string {
  return hash('sha256', specification.trim().replace(/\s+/g, ' ')).slice(0, 16);
}

/** Has a reader plan the work. The answer is kept, so that what was shown is what gets filed, and is paid for once. */
export async function makePlan(project: LoadedConfig, request: PlanRequest): Promise<PlanOutcome> {
  const { root, config } = project;
  const { specification, backlog, anew, onEvent } = request;
  const repo = await openRepository(root, config.workspace.branch);
  const folder = await git(root, ['rev-parse', '--path-format=absolute', '--git-path', 'atari/plans']);
  const file = join(folder, `${digestOf(specification)}.json`);
  const kept = anew ? undefined : readKept(file);
  if (kept !== undefined) return { plan: kept, kept: true, costUsd: 0, guessed: false };

  const [{ commit }, secrets] = await Promise.all([readLandingBranch(repo), readSecrets(root)]);
  const open = [...(backlog?.beads.values() ?? [])].filter((bead) => !isFinished(bead)).slice(-MOST_OPEN_BEADS);
  const context = {
    gates: resolveCommands(root, config).verify ?? [],
    open_beads: open.map(({ title }) => oneLine(title, 120)),
  };
  const ledger = new Ledger(config.budget.max_usd || config.budget.bead_max_usd);
  const reservation = ledger.open('plan');
  let guessed = false;
  await using cleanup = new AsyncDisposableStack();
  const executor = cleanup.adopt(await openLocalExecutor(config), (opened) => opened.close());
  const run: RunReader = (job, judge) =>
    executor.runSession(
      { ...job, id: `plan-${crypto.randomUUID()}` },
      {
        signal: new AbortController().signal,
        onEvent,
        async ask(asked) {
          if (asked.type !== 'spend') return judge(asked);
          guessed ||= asked.guessed;
          return { ok: reservation.book(asked.usd), text: '' };
        },
      },
    );
  const result = await withScratch(join(stateFolder(), 'readers'), async (scratch) =>
    askReader(run, {
      folder: (await snapshotCommit({ repo: root, base: commit, commit }, scratch)).folder,
      systemPrompt: readPackageFile('src/plan/planner.md'),
      prompt: secrets.mask(`${JSON.stringify(context)}\n\nPlan the work for this specification:\n\n${specification}`),
      model: '',
      maxTurns: 60,
      schema: Plan,
    }),
  );
  const cost = { costUsd: ledger.spentUsd, guessed };
  if (!('answer' in result)) return { ...result, ...cost };
  const plan = secrets.mask(result.answer);
  mkdirSync(folder, { recursive: true });
  await writeDurably(file, JSON.stringify({ version: 1, plan }));
  return { plan, kept: false, ...cost };
}

function readKept(file: string): Plan | undefined {
  try {
    return KeptPlan.parse(JSON.parse(readUserFile(file, 'plan', 50) ?? '')).plan;
  } catch {
    return undefined;
  }
}
