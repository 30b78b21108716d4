// The commands with which a person answers, steers, approves and undoes.
import type { Command } from 'commander';
import { askDrain, withDrain } from '../../control/person-actions.ts';
import type { ActionResult } from '../../drain/handle.ts';
import { shownHead } from '../../drain/person/shown.ts';
import { EXIT } from '../../support/errors.ts';
import { loadProject } from '../load-project.ts';
import { note, print } from '../output.ts';

export async function tell(id: string, words: string[], command: Command): Promise<void> {
  const project = loadProject(command);
  const text = words.join(' ');
  const alone = async (): Promise<ActionResult> => {
    const [{ tellBead }, { openPersonTracker }, { StateStore }] = await Promise.all([
      import('../../drain/person/tell.ts'),
      import('../../drain/backlog.ts'),
      import('../../drain/state/store.ts'),
    ]);
    const result = await tellBead(await openPersonTracker(project), new StateStore(project.config).records, {
      id,
      text,
    });
    note('No drain is running. `atari start` goes on from here.');
    return result;
  };
  report(await askDrain(project, (drain) => drain.tell(id, text), alone));
}

export async function approve(id: string, command: Command): Promise<void> {
  const project = loadProject(command);
  const shown = shownHead(project.config.paths.state, id);
  report(await withDrain(project, (drain) => drain.approve(id, shown)));
}

export async function undo(id: string, command: Command): Promise<void> {
  report(await withDrain(loadProject(command), (drain) => drain.undo(id)));
}

function report({ done, message }: ActionResult): void {
  print(message);
  if (!done) process.exitCode = EXIT.incomplete;
}
