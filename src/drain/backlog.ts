import type { LoadedConfig } from '../config/load.ts';
import { messageOf, UsageError } from '../support/errors.ts';
import { personName } from '../tracker/claims.ts';
import { openProjectTracker, type TrackerOptions } from '../tracker/open.ts';
import type { Backlog, Tracker } from '../tracker/tracker.ts';

/** Opens and reads the project's tracker, or says why it cannot be drained. */
export async function openBacklog(
  project: LoadedConfig,
  mark?: TrackerOptions['mark'],
): Promise<{ tracker: Tracker; backlog: Backlog }> {
  const tracker = await openProjectTracker(project, { mark });
  const backlog = await tracker.read().catch((error: unknown) => {
    throw error instanceof UsageError ? error : new UsageError(`The tracker cannot be read: ${messageOf(error)}`);
  });
  const { epic } = project.config.workqueue;
  if (epic !== '' && !backlog.beads.has(epic)) {
    const near = [...backlog.beads.keys()].find((id) => id.toLowerCase() === epic.toLowerCase());
    throw new UsageError(
      `workqueue.epic: there is no bead ${epic}. ${near ? `Did you mean ${near}?` : '`atari bead list --type epic` lists the epics.'}`,
    );
  }
  return { tracker, backlog };
}

/** The project's tracker, writing in the user's own name. */
export function openPersonTracker(project: LoadedConfig, { create = false } = {}): Promise<Tracker> {
  return openProjectTracker(project, { actor: personName(), create });
}
