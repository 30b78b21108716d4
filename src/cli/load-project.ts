import type { Command } from 'commander';
import { type ConfigFlag, type LoadedConfig, loadConfig } from '../config/load.ts';

interface GlobalOptions {
  config?: string;
  verbose?: boolean;
  logFile?: string;
  stateFile?: string;
  socketPath?: string;
}

/** The project around the current folder, with the global options and the command's own `flags` on top of its config. */
export function loadProject(command: Command, flags: ConfigFlag[] = []): LoadedConfig {
  const options = command.optsWithGlobals<GlobalOptions>();
  return loadConfig({
    cwd: process.cwd(),
    env: process.env,
    file: options.config,
    flags: [
      { key: 'logging.level', value: options.verbose ? 'debug' : undefined, flag: '--verbose' },
      { key: 'paths.log', value: options.logFile, flag: '--log-file' },
      { key: 'paths.state', value: options.stateFile, flag: '--state-file' },
      { key: 'paths.socket', value: options.socketPath, flag: '--socket-path' },
      ...flags,
    ],
  });
}
