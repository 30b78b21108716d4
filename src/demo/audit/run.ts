import type { AuditReport } from '../../audit/report/report.ts';
import { EXIT } from '../../support/errors.ts';
import { narrate, withSampleProject } from '../sample-project.ts';
import { SAMPLE_FILES } from './sample.ts';
import { sampleScript } from './script.ts';

/** Audits a sample application, files the finding, fixes it, and audits again. Gives the exit code. */
export function runAuditDemo(): Promise<number> {
  return withSampleProject({ files: SAMPLE_FILES, script: sampleScript }, async (project) => {
    const report = async (): Promise<AuditReport> =>
      JSON.parse((await project.atari(['audit', 'report', '--format', 'json'])).stdout) as AuditReport;
    const steps: [intro: string, command: string, outro?: () => Promise<string>][] = [
      ['1. See what an audit of a small file server would read, and what it may cost.', 'audit run --dry-run'],
      ['2. Audit it.', 'audit run --run-id first', async () => describeFindings(await report())],
      ['3. File the finding. The bead is neutral; the details stay on this machine.', 'audit file'],
      [
        '4. Fix it. The first fix passes its test and leaves the flaw, so the recheck sends it back.',
        'start --until-empty --no-tui',
        async () => `$ git show\n${await project.git(['show', '--format=%s%n', 'HEAD', '--', 'src'])}`,
      ],
      [
        '5. Audit again, paying only for what changed.',
        'audit run --run-id second --incremental',
        async () => describeFindings(await report()),
      ],
    ];
    narrate(
      'The model in this demo is scripted, on loopback: nothing is sent anywhere, the costs shown are not spent, and ' +
        'its findings were written in advance.\natari, Claude Code, git and the tests are real, in a temporary project.',
    );
    for (const [intro, command, outro] of steps) {
      narrate(`${intro}\n\n$ atari ${command}`);
      const { code, stdout } = await project.atari(command.split(' '));
      if (stdout !== '') narrate(stdout.trimEnd());
      if (code !== EXIT.done) return code;
      if (outro) narrate(await outro());
    }
    narrate('In your own project: `atari audit run --max-cost-usd 20`, then `atari audit report`.');
    return (await report()).comparison?.resolved.length === 1 ? EXIT.done : EXIT.unexpected;
  });
}

function describeFindings({ findings, dismissed, comparison }: AuditReport): string {
  const lines = [
    ...findings.map(({ title, recommendation }) => `Reported:  ${title}. ${recommendation}`),
    ...(comparison?.resolved ?? []).map(({ title, reason }) => `Resolved:  ${title}. ${reason}`),
    ...dismissed.map(({ title, reason }) => `Dismissed: ${title}. ${reason}`),
  ];
  return `From the report:\n  ${lines.join('\n  ')}`;
}
