import type { Command } from 'commander';
import { fingerprintOfBead } from '../../audit/fixes/bead-ref.ts';
import { openBacklog } from '../../drain/backlog.ts';
import { AgentHolds } from '../../drain/schedule/agent-holds.ts';
import { planQueue } from '../../drain/schedule/selection.ts';
import { StateStore } from '../../drain/state/store.ts';
import { oneLine } from '../../support/text.ts';
import { formatBeads } from '../../tracker/format.ts';
import { print, printJson } from '../output.ts';
import { loadDrainProject } from './project.ts';

export async function queue(command: Command): Promise<void> {
  const project = loadDrainProject(command);
  const { backlog } = await openBacklog(project);
  const { records, focus } = new StateStore(project.config);
  const now = Date.now();
  const hasFindings = backlog.readiness(now).ready.some((bead) => fingerprintOfBead(bead) !== undefined);
  const findings =
    hasFindings && (await import('../../audit/fixes/finding-beads.ts')).openFindingBeads({ env: process.env });
  const { ready, waiting } = planQueue({
    backlog,
    settings: project.config.workqueue,
    records,
    focus,
    mergesByEpic: project.config.landing.mode === 'pr',
    now,
    agents: new AgentHolds(project.config.agent),
    confidential: findings ? findings.confidential : undefined,
  });
  if (command.opts<{ json?: boolean }>().json) {
    const rows = ready.map(({ bead: { id, title, priority, type, labels, assignee, parent }, top }) => {
      return {
        id,
        title,
        priority,
        issue_type: type,
        labels,
        assignee: assignee || undefined,
        parent,
        top_level: top.id,
      };
    });
    return printJson({ ready: rows, waiting });
  }
  print(
    ready.length === 0
      ? 'Nothing is ready.'
      : `Ready, in pick order:\n${formatBeads(
          ready.map(({ bead }) => bead),
          false,
        )}`,
  );
  const width = waiting.reduce((most, { id }) => Math.max(most, Math.min(id.length, 30)), 0);
  if (waiting.length > 0)
    print(
      `\nWaiting:\n${waiting.map(({ id, reason }) => `${oneLine(id).padEnd(width)}  ${oneLine(reason)}`).join('\n')}`,
    );
}
