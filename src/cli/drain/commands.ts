import { Argument, type Command, InvalidArgumentError, Option } from 'commander';

const API_KEY = ['--allow-api-key', 'allow billing to ANTHROPIC_API_KEY'] as const;

export function addDrainCommands(program: Command): void {
  const start = program
    .command('start')
    .description('work through the backlog, or only the named beads')
    .argument('[ids...]', 'work only these beads or epics, and then exit')
    .option('--max-beads <n>', 'start at most so many beads, and then exit', readCount)
    .option('--land <mode>', 'merge, approve to have finished work wait in the inbox, or pr for pull requests')
    .option('--agent <name>', 'claude or codex, for beads without an agent: label')
    .option('--model <model>', "that agent's model, for beads without a model: label")
    .option('--workers <n>', 'how many beads to work at once')
    .option('--until-empty', 'exit when nothing is ready, running or due for a retry')
    .addOption(new Option('--daemon', 'run in the background').conflicts('tui'))
    .option('--tui', 'open the terminal UI (the default on a terminal)')
    .option('--no-tui', 'print plain progress lines');
  addFilterOptions(start)
    .option('--max-turns <n>', 'turns in one batch of a session')
    .option('--prompt <file>', 'prompt template')
    .option('--max-cost-usd <n>', 'stop when this run has spent so much')
    .option(...API_KEY)
    .option('--observer-model <model>', 'model for the observer pane')
    .option('--observer-layout <layout>', 'horizontal or vertical')
    .option('--graph-density <density>', 'minimal, compact, standard or verbose')
    .action(async (ids: string[], _options, command: Command) => (await import('./start.ts')).start(ids, command));
  program
    .command('status')
    .description('show what the drain is doing')
    .option('--json', 'print JSON')
    .action(async (_options, command: Command) => (await import('./status.ts')).status(command));
  addFilterOptions(program.command('queue'))
    .description('list the ready beads in pick order, and why the others wait')
    .option('--json', 'print JSON')
    .action(async (_options, command: Command) => (await import('./queue.ts')).queue(command));
  program
    .command('pause')
    .description('let running beads finish, and start no others')
    .action(async (_options, command: Command) => (await import('./steer.ts')).pause(command));
  program
    .command('resume')
    .description('go on after a pause or an outage')
    .action(async (_options, command: Command) => (await import('./steer.ts')).resume(command));
  program
    .command('stop')
    .description('stop the drain, keeping all work')
    .option('--force', 'do not wait for running beads')
    .action(async (_options, command: Command) => (await import('./steer.ts')).stop(command));
  program
    .command('retry')
    .description('reopen an abandoned or backing-off bead, or all of them')
    .argument('[id]')
    .action(async (id: string | undefined, _options, command: Command) =>
      (await import('./steer.ts')).retry(id, command),
    );
  program
    .command('plan')
    .description('turn a specification into an epic and its beads')
    .argument('<file>', 'the specification, or - for standard input')
    .addOption(new Option('--yes', 'file the plan without asking').conflicts('dryRun'))
    .option('--dry-run', 'show the plan, and file nothing')
    .option('--anew', 'ask for another plan, though one for this specification is kept')
    .option('--json', 'print JSON')
    .option('--max-cost-usd <n>', 'stop when planning has cost so much')
    .option(...API_KEY)
    .action(async (file: string, _options, command: Command) => (await import('./plan.ts')).plan(file, command));
  program
    .command('inbox')
    .description('list the questions, approvals and abandoned beads that wait for you')
    .option('--json', 'print JSON')
    .option('--show-findings', 'also show what agents said about security findings')
    .action(async (_options, command: Command) => (await import('./inbox.ts')).inbox(command));
  program
    .command('tell')
    .description("answer a bead's question, steer its agent, or send its work back")
    .argument('<id>')
    .argument('<text...>')
    .action(async (id: string, words: string[], _options, command: Command) =>
      (await import('./person.ts')).tell(id, words, command),
    );
  program
    .command('approve')
    .description('land work that waits for your approval')
    .argument('<id>')
    .action(async (id: string, _options, command: Command) => (await import('./person.ts')).approve(id, command));
  program
    .command('undo')
    .description("revert a landed bead's commit through the gates, and park the bead")
    .argument('<id>')
    .action(async (id: string, _options, command: Command) => (await import('./person.ts')).undo(id, command));
  program
    .command('attach')
    .description('open the terminal UI on a running drain')
    .addOption(new Option('--owner').hideHelp())
    .action(async (_options, command: Command) => (await import('../attach.ts')).attach(command));
  program
    .command('doctor')
    .description('check that everything a drain needs is in place')
    .option(...API_KEY)
    .action(async (_options, command: Command) => (await import('./doctor.ts')).doctor(command));
  program
    .command('worker')
    .description('run sessions and gates for a drain or an audit on another machine')
    .option('--concurrency <n>', 'how many sessions to run at once (default: 1)')
    .option('--name <name>', 'its name in status and in errors (default: the host name)')
    .option(...API_KEY)
    .action(async (_options, command: Command) => (await import('../worker.ts')).runWorker(command));
  program
    .command('demo')
    .description('run on a sample project against a scripted model; needs no login or network')
    .addArgument(new Argument('[job]', 'what to show').choices(['drain', 'audit']).default('drain'))
    .action(async (job: string) => {
      const run =
        job === 'audit'
          ? (await import('../../demo/audit/run.ts')).runAuditDemo
          : (await import('../../demo/drain/run.ts')).runDrainDemo;
      process.exitCode = await run();
    });
}

function addFilterOptions(command: Command): Command {
  return command
    .option('--label <label>', 'only beads with this label')
    .option('--epic <id>', 'only beads under this epic')
    .option('--unassigned-only', 'only beads that nobody is assigned to')
    .option('--exclude-labels <a,b>', 'skip beads with any of these labels')
    .option('--selection-mode <mode>', 'top-level or global')
    .option('--eager-switch', 'interrupt a session for more urgent work');
}

function readCount(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(value);
}
