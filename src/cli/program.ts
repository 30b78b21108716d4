import { Command } from 'commander';
import { messageOf, UsageError } from '../support/errors.ts';
import { packageVersion } from '../support/package-files.ts';
import { addAuditCommands } from './audit/commands.ts';
import { addBeadCommands } from './bead/commands.ts';
import { addDrainCommands } from './drain/commands.ts';
import { addHistoryCommands } from './drain/history-commands.ts';
import { addProjectCommands } from './project/commands.ts';

/**
 * Every start loads the `commands.ts` files, so they only declare: an action imports its module when it runs, and sets
 * `process.exitCode`. Global options may stand before or after a command; read them with `optsWithGlobals`.
 */
export function buildProgram(): Command {
  const program = new Command('atari')
    .description('Drains a beads backlog with Claude Code, and audits a checkout for security bugs.')
    .version(packageVersion())
    .option('-C <dir>', 'run as if started in this folder')
    .option('--config <file>', 'config file on top of the global and project files; under audit, the stages file')
    .option('--verbose', 'log diagnostics at debug level')
    .option('--log-file <file>', 'event log (paths.log)')
    .option('--state-file <file>', 'state file (paths.state)')
    .option('--socket-path <file>', 'control socket (paths.socket)')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride()
    .hook('preAction', (root) => enterFolder(root.opts<{ C?: string }>().C));
  addDrainCommands(program);
  addHistoryCommands(program);
  addBeadCommands(program);
  addProjectCommands(program);
  addAuditCommands(program);
  program
    .command('version')
    .description('print the version')
    .action(() => console.log(`atari ${packageVersion()}`));
  return program;
}

function enterFolder(folder: string | undefined): void {
  try {
    if (folder !== undefined) process.chdir(folder);
  } catch (error) {
    throw new UsageError(`-C ${folder}: cannot enter this folder (${messageOf(error).split(',')[0]}).`);
  }
}
