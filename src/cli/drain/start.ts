import type { Command } from 'commander';
import { hideRuntimeFiles } from '../../config/runtime-files.ts';
import { isDaemon, startDaemon } from '../../control/daemon.ts';
import { UsageError } from '../../support/errors.ts';
import { showProgress } from './display.ts';
import { loadDrainProject } from './project.ts';

const EXIT_GRACE_MS = 5000;

interface StartOptions {
  untilEmpty?: boolean;
  maxBeads?: number;
  daemon?: boolean;
  tui?: boolean;
}

export async function start(ids: string[], command: Command): Promise<void> {
  const { untilEmpty, maxBeads, daemon, tui } = command.opts<StartOptions>();
  const project = loadDrainProject(command);
  if (daemon && !isDaemon()) {
    await hideRuntimeFiles(project.root, project.config);
    process.exitCode = await startDaemon({ logFile: `${project.config.paths.log}.daemon` });
    return;
  }
  const onTerminal = Boolean(process.stdin.isTTY && process.stdout.isTTY) && process.env.TERM !== 'dumb';
  if (tui && !onTerminal) throw new UsageError('--tui needs a terminal. Leave it out for plain progress lines.');
  const wantsTui = tui ?? (onTerminal && !/^(1|true|yes|on)$/i.test(process.env.ATARI_NO_TUI ?? ''));
  const display = daemon ? 'none' : wantsTui ? 'tui' : 'lines';
  const { serveDrain } = await import('../../control/serve-drain.ts');
  process.exitCode = await serveDrain(project, {
    untilEmpty: untilEmpty || ids.length > 0 || maxBeads !== undefined,
    ids,
    maxBeads,
    show: (bus) => showProgress(display, bus, project.config.paths.socket),
  });
  // All is saved by now. A handle that a library has left open must not keep a stopped drain alive.
  setTimeout(() => process.exit(), EXIT_GRACE_MS).unref();
}
