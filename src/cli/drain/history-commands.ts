import type { Command } from 'commander';

/** The commands that show what a drain has done. They only read. */
export function addHistoryCommands(program: Command): void {
  program
    .command('diff')
    .description("show a bead's change, whether it is running, waiting or landed")
    .argument('<id>')
    .option('--show-findings', 'also show the fix for a security finding')
    .action(async (id: string, _options, command: Command) => (await import('./history.ts')).diff(id, command));
  program
    .command('log')
    .description("show a bead's transcript, over all its attempts")
    .argument('<id>')
    .action(async (id: string, _options, command: Command) => (await import('./history.ts')).log(id, command));
  program
    .command('report')
    .description('say what needs you, what landed and what failed, and what it cost')
    .option('--since <time>', 'such as 12h, 3d, 18:00, 2027-01-31 or all (default: 24h, or else the latest run)')
    .option('--format <format>', 'md, json or html (default: by the ending of --out, or md)')
    .option('--out <file>', 'write to this file')
    .action(async (_options, command: Command) => (await import('./report.ts')).report(command));
}
