// The steps by which the drain's commands open a project. Each fails with a message that says what to do.
import type { Command } from 'commander';
import type { LoadedConfig } from '../../config/load.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { openTracker, type TrackerOptions } from '../../tracker/open.ts';
import type { Backlog, Tracker } from '../../tracker/tracker.ts';
import { loadProject } from '../load-project.ts';

const FLAG_KEYS: Record<string, string> = {
  '--workers': 'workers',
  '--label': 'workqueue.label',
  '--epic': 'workqueue.epic',
  '--unassigned-only': 'workqueue.unassigned_only',
  '--exclude-labels': 'workqueue.exclude_labels',
  '--selection-mode': 'workqueue.selection_mode',
  '--eager-switch': 'workqueue.eager_switch',
  '--max-turns': 'claude.max_turns',
  '--prompt': 'prompt_file',
  '--max-cost-usd': 'budget.max_usd',
  '--allow-api-key': 'claude.allow_api_key',
  '--observer-model': 'observer.model',
  '--observer-layout': 'observer.layout',
  '--graph-density': 'graph.density',
};

/** The project, with those of the command's flags that stand for a config key. */
export function loadDrainProject(command: Command): LoadedConfig {
  const flags = command.options.flatMap((option) => {
    const { long: flag = '' } = option;
    const key = FLAG_KEYS[flag];
    return key === undefined ? [] : [{ key, flag, value: command.getOptionValue(option.attributeName()) as unknown }];
  });
  return loadProject(command, flags);
}

export async function openBacklog(
  { root, config }: LoadedConfig,
  mark?: TrackerOptions['mark'],
): Promise<{ tracker: Tracker; backlog: Backlog }> {
  const { backend, timeout: timeoutMs } = config.tracker;
  const tracker = await openTracker({ root, backend, env: process.env, timeoutMs, mark });
  const backlog = await tracker.read().catch((error: unknown) => {
    throw error instanceof UsageError ? error : new UsageError(`The tracker cannot be read: ${messageOf(error)}`);
  });
  const { epic } = config.workqueue;
  if (epic !== '' && !backlog.beads.has(epic)) {
    const near = [...backlog.beads.keys()].find((id) => id.toLowerCase() === epic.toLowerCase());
    throw new UsageError(
      `workqueue.epic: there is no bead ${epic}. ${near ? `Did you mean ${near}?` : '`atari bead list --type epic` lists the epics.'}`,
    );
  }
  return { tracker, backlog };
}
