import type { Command } from 'commander';
import type { LoadedConfig } from '../../config/load.ts';
import { loadProject } from '../load-project.ts';

const FLAG_KEYS: Record<string, string> = {
  '--workers': 'workers',
  '--agent': 'agent.name',
  '--model': 'agent.model',
  '--land': 'landing.mode',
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
