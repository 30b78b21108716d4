import { createInterface } from 'node:readline/promises';
import type { Command } from 'commander';
import { openPersonTracker } from '../../drain/backlog.ts';
import { GUESSED_COST } from '../../events/describe.ts';
import { type FiledPlan, filePlan, findFiledEpic } from '../../plan/filing.ts';
import { inRounds, type Plan } from '../../plan/plan.ts';
import { digestOf, makePlan } from '../../plan/planner.ts';
import type { SessionEnd } from '../../runners/session.ts';
import { EXIT, messageOf, UsageError } from '../../support/errors.ts';
import { countOf, formatUsd, oneLine } from '../../support/text.ts';
import { NoTrackerError } from '../../tracker/locate.ts';
import { readInput } from '../input.ts';
import { note, print, printJson } from '../output.ts';
import { loadDrainProject } from './project.ts';

const LIMIT_KB = 256;

export async function plan(file: string, command: Command): Promise<void> {
  const {
    yes,
    dryRun,
    json,
    anew = false,
  } = command.opts<Partial<Record<'yes' | 'dryRun' | 'json' | 'anew', boolean>>>();
  const project = loadDrainProject(command);
  const specification = await readInput(file, {
    name: 'The specification',
    bytes: LIMIT_KB * 1024,
    limit: `${LIMIT_KB} KB`,
  });
  if (specification.trim() === '') throw new UsageError(`The specification ${file} is empty.`);
  const digest = digestOf(specification);
  const existing = await openPersonTracker(project).catch((error: unknown) => {
    if (!(error instanceof NoTrackerError)) throw error;
  });
  const backlog = await existing?.read();
  const filedAs = backlog && findFiledEpic(backlog, digest);
  if (filedAs !== undefined) {
    note(
      `This specification is filed already, as ${filedAs}. \`atari bead list --parent ${filedAs}\` shows its beads.`,
    );
    return json ? printJson({ filed: false, epic: { id: filedAs }, beads: [], cost_usd: 0 }) : undefined;
  }
  if (!yes && !dryRun && !(process.stdin.isTTY && file !== '-'))
    throw new UsageError(
      'There is no terminal on which to confirm the plan. Give --dry-run to see it, or --yes to file it.',
    );

  const outcome = await makePlan(project, {
    specification,
    backlog,
    anew,
    onEvent: (event) =>
      event.type === 'tool_use' && event.summary !== '' && note(oneLine(`${event.tool}: ${event.summary}`, 160)),
  });
  const cost = `${formatUsd(outcome.costUsd)}${outcome.guessed ? GUESSED_COST : ''}`;
  if (!('plan' in outcome)) return giveUp(outcome.end, cost);
  if (!json) print(describe(outcome.plan));
  else if (!yes && !dryRun) note(describe(outcome.plan));
  note(outcome.kept ? 'This plan was made earlier. --anew asks for another.' : `Planning cost ${cost}.`);

  let filed: FiledPlan | undefined;
  if (!dryRun && (yes || (await confirm(`File the epic and ${countOf(outcome.plan.beads.length, 'bead')}?`)))) {
    const { label } = project.config.workqueue;
    const tracker = existing ?? (await openPersonTracker(project, { create: true }));
    filed = await filePlan(tracker, outcome.plan, { digest, labels: label === '' ? [] : [label] }).catch(
      (error: unknown) => {
        throw new UsageError(
          `The plan is not filed: ${messageOf(error)}\nThe same command finishes the filing, at no cost.`,
        );
      },
    );
  }
  note(
    filed
      ? `Filed as ${filed.epic}. \`atari start ${filed.epic}\` works through it.`
      : 'Nothing is filed. The same command with --yes files this plan, at no cost.',
  );
  if (!json) return;
  const beads = outcome.plan.beads.map((bead) => ({ id: filed?.beads[bead.key], ...bead }));
  printJson({
    filed: filed !== undefined,
    epic: { id: filed?.epic, ...outcome.plan.epic },
    beads,
    cost_usd: outcome.costUsd,
  });
}

function describe({ epic, beads }: Plan): string {
  const indented = (text: string): string => text.replace(/^/gm, '    ');
  const rounds = inRounds(beads).map((round, index) => {
    const lines = round.map(({ key, title, priority, blockers, description, acceptance_criteria }) => {
      const after = blockers.length === 0 ? '' : `, after ${blockers.join(', ')}`;
      return `  ${oneLine(`${key}: ${title} (P${priority}${after})`)}\n${indented(`${description}\nDone when: ${acceptance_criteria}`)}`;
    });
    return `Round ${index + 1}${round.length > 1 ? `, ${round.length} beads side by side` : ''}\n${lines.join('\n\n')}`;
  });
  return [`Epic: ${oneLine(epic.title)}\n${indented(epic.description)}`, ...rounds].join('\n\n');
}

function giveUp(end: SessionEnd, cost: string): void {
  const needsSetting = end.kind === 'outage' && !['usage_limit', 'overloaded', 'machine'].includes(end.outage.cause);
  const said =
    end.kind === 'outage' ? end.outage.message : 'message' in end ? end.message : 'The planner gave no answer.';
  note(
    `atari: There is no sound plan, and nothing is filed. It cost ${cost}.\n${end.kind === 'budget' ? 'The budget is spent; --max-cost-usd raises it.' : said}`,
  );
  process.exitCode = end.kind === 'budget' ? EXIT.budget : needsSetting ? EXIT.usage : EXIT.incomplete;
}

async function confirm(question: string): Promise<boolean> {
  using prompt = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(es)?$/i.test((await prompt.question(`${question} [y/N] `).catch(() => '')).trim());
}
