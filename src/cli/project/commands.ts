import { Argument, type Command } from 'commander';
import type { EventsOptions } from './events.ts';

export function addProjectCommands(program: Command): void {
  program
    .command('events')
    .description('print the latest events from the log')
    .option('-f, --follow', 'keep printing new events')
    .option('-n, --count <n>', 'how many of the latest events to print', '20')
    .option('--bead <id>', 'only the events of this bead')
    .option('--json', 'print one JSON object per line')
    .action(async (options: EventsOptions, command: Command) =>
      (await import('./events.ts')).printEvents(options, command),
    );
  program
    .command('init')
    .description('write a config with the detected commands, and start a tracker if there is none')
    .option('--dry-run', 'show what would be written, and write nothing')
    .action(async (options: { dryRun?: boolean }, command: Command) =>
      (await import('./init.ts')).init(options, command),
    );
  program
    .command('config')
    .description('print every setting and where it came from')
    .option('--json', "print the values alone, in the config file's shape")
    .action(async (options: { json?: boolean }, command: Command) =>
      (await import('./config.ts')).printConfig(options, command),
    );
  program
    .command('completion')
    .description('print the script that completes commands and bead ids in your shell')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .action(async (shell: string) => (await import('./completion.ts')).printScript(shell));
  program
    .command('complete', { hidden: true })
    .argument('[words...]')
    .action(async (words: string[], _options, command: Command) =>
      (await import('./completion.ts')).complete(words, command),
    );
}
