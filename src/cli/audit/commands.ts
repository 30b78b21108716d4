import type { Command } from 'commander';

type Results = typeof import('./results.ts');

const results = (): Promise<Results> => import('./results.ts');

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addAuditCommands(program: Command): void {
  const audit = program
    .command('audit')
    .description('review a local checkout for security bugs, so that you can fix them');
  const aboutRun = (name: string, description: string): Command =>
    audit
      .command(name)
      .description(description)
      .option('--run-id <id>', 'which run; by default the latest of this checkout, or else the latest of all')
      .option('--repo <dir>', 'take the latest run of this folder');

  audit
    .command('run')
    .description('audit a checkout or a plain folder; --config names a stages file')
    .option('--repo <dir>', 'what to audit; by default the checkout around the current folder')
    .option('--run-id <id>', 'a name for the run')
    .option('--resume', 'continue that run, or the latest, and retry what failed')
    .option('--max-concurrency <n>', 'the most agents at once')
    .option('--max-cost-usd <usd>', 'stop when the run has cost this much, before and after --resume together')
    .option('--max-recon-tasks <n>', 'the most hunts that recon may plan (default 80)')
    .option('--scope-notes <file>', 'notes that every stage gets, such as what is trusted or out of scope')
    .option('--path <glob>', 'review only these files or folders; may be repeated', collect)
    .option('--exclude <glob>', 'do not review these files or folders; may be repeated', collect)
    .option('--no-sweep', 'run only the hunts that recon plans, and not the sweep of all that is in scope')
    .option('--min-coverage <percent>', 'exit 5 if less was read (default 100; 0 with --no-sweep, unless with --base)')
    .option('--dry-run', 'show the scope and a cost range, and make no request')
    .option('--json', 'with --dry-run: print JSON, with every file')
    .option('--base <ref>', 'review only what changed since the merge base with this ref')
    .option('--incremental', 'reuse the answers of an earlier run where their files are unchanged')
    .option('--baseline <file>', 'compare with this baseline; --fail-on then counts only new findings')
    .option('--import <file>', "validate the results of a scanner's SARIF file too; may be repeated", collect)
    .option('--fail-on <severity>', 'exit 4 on a finding of this severity or worse')
    .option('--wait', 'sit out usage limits and outages instead of exiting')
    .option('--allow-api-key', 'allow billing through the API keys of Anthropic, OpenAI and Google')
    .action(async (_options, command: Command) => {
      process.exitCode = await (await import('./run.ts')).run(command.optsWithGlobals());
    });

  aboutRun('report', "print a run's report")
    .option('--format <format>', 'json, md, sarif or html; by default what --out ends in, or else md')
    .option('--out <file>', 'write to this file')
    .action(async (_options, command: Command) => (await results()).report(command.opts()));

  aboutRun('status', "show a run's progress and cost, and list the recent runs")
    .option('--json', 'print JSON')
    .action(async (_options, command: Command) => (await import('./status.ts')).status(command.opts()));

  aboutRun('triage', 'record that a finding is a false positive or an accepted risk, or open it again')
    .argument('<fingerprint>', 'from the report; its first 8 digits are enough')
    .requiredOption('--as <state>', 'false-positive, accepted or open')
    .option('--reason <text>', 'why; later reviews, baselines and SARIF are given it')
    .action(async (fingerprint: string, _options, command: Command) =>
      (await import('./triage.ts')).triage(fingerprint, command.opts()),
    );

  aboutRun('baseline', "print a baseline that accepts a run's findings")
    .option('--out <file>', 'write to this file')
    .action(async (_options, command: Command) => (await results()).baseline(command.opts()));

  aboutRun('file', "file a run's findings as beads, for `atari start` to fix").action(
    async (_options, command: Command) => (await import('./file.ts')).file(command.optsWithGlobals()),
  );

  audit
    .command('auth-check')
    .description('show which logins and providers an audit would use, and what is ignored')
    .option('--repo <dir>', 'the folder that you mean to audit')
    .option('--config <file>', 'the stages file that you mean to use')
    .option('--allow-api-key', 'allow billing through the API keys of Anthropic, OpenAI and Google')
    .action(async (_options, command: Command) => (await import('./login.ts')).authCheck(command.optsWithGlobals()));
}
