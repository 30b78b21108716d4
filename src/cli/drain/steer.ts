// The commands that steer a running drain.
import type { Command } from 'commander';
import type { LoadedConfig } from '../../config/load.ts';
import { connect, NotRunningError } from '../../control/client.ts';
import { askDrain } from '../../control/person-actions.ts';
import { countOf, formatDuration } from '../../support/text.ts';
import { loadProject } from '../load-project.ts';
import { note, print } from '../output.ts';

export async function pause(command: Command): Promise<void> {
  const { active } = await connect(loadProject(command).config.paths.socket).pause();
  print(`Paused.${active.length > 0 ? ` ${countOf(active.length, 'bead')} under way will finish.` : ''}`);
}

export async function resume(command: Command): Promise<void> {
  const { state, reason } = await connect(loadProject(command).config.paths.socket).resume();
  print(state === 'paused' ? `Still paused: ${reason}` : 'Resumed.');
}

/** Returns once the drain has stopped. */
export async function stop(command: Command): Promise<void> {
  const { config } = loadProject(command);
  const { force = false } = command.opts<{ force?: boolean }>();
  const client = connect(config.paths.socket);
  const { active } = await client.stop(force);
  if (!force && active.length > 0) {
    const limit = formatDuration(config.shutdown.graceful_timeout);
    note(
      `Waiting up to ${limit} for ${countOf(active.length, 'bead')}. \`atari stop --force\` stops now; the work is kept either way.`,
    );
  }
  await client.watch({ backlog: 0, onEvent: () => {} }).catch((error: unknown) => {
    if (!(error instanceof NotRunningError)) throw error;
  });
  print('Stopped.');
}

export async function retry(id: string | undefined, command: Command): Promise<void> {
  const project = loadProject(command);
  const ids = await askDrain(
    project,
    (drain) => drain.retry(id),
    () => retryAlone(project, id),
  );
  print(ids.length === 0 ? 'No bead is abandoned or backing off.' : `To be tried again: ${ids.join(', ')}`);
}

/** With no drain running, this process takes its place for a moment. */
async function retryAlone(project: LoadedConfig, id: string | undefined): Promise<string[]> {
  const [{ claimInstance }, { StateStore }, { retryBeads }, { openBacklog }] = await Promise.all([
    import('../../control/instance.ts'),
    import('../../drain/state/store.ts'),
    import('../../drain/person/retry.ts'),
    import('../../drain/backlog.ts'),
  ]);
  const instance = claimInstance({ root: project.root, pidFile: project.config.paths.pid });
  try {
    return await retryBeads(new StateStore(project.config), (await openBacklog(project)).tracker, id);
  } finally {
    instance.release();
  }
}
