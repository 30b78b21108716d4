import { extname } from 'node:path';
import type { Command } from 'commander';
import { fingerprintOfBead } from '../../audit/fixes/bead-ref.ts';
import { choice, readValue } from '../../config/fields.ts';
import { buildDrainReport } from '../../drain/report/build.ts';
import { renderDrainMarkdown } from '../../drain/report/markdown.ts';
import type { DrainReport } from '../../drain/report/report.ts';
import { readSince } from '../../drain/report/since.ts';
import { readSecrets } from '../../sandbox/secrets.ts';
import { loadProject } from '../load-project.ts';
import { jsonText, writeOut } from '../output.ts';
import { HINTS, openInbox } from './inbox.ts';

const FORMATS = {
  md: { diffLines: 40, render: async (report: DrainReport) => renderDrainMarkdown(report) },
  json: { diffLines: 600, render: async (report: DrainReport) => jsonText(report) },
  html: {
    diffLines: 600,
    render: async (report: DrainReport) => (await import('../../drain/report/html/page.ts')).renderDrainPage(report),
  },
};

export async function report(command: Command): Promise<void> {
  const flags = command.opts<{ since?: string; format?: string; out?: string }>();
  const formats = choice(['md', 'json', 'html']);
  const implied = formats.safeParse(extname(flags.out ?? '').slice(1)).data ?? 'md';
  const { diffLines, render } = FORMATS[readValue(formats, flags.format ?? implied, '--format')];
  const now = Date.now();
  const since = flags.since === undefined ? undefined : readSince(flags.since, now);
  const project = loadProject(command);
  const { root, config } = project;
  const [{ items, records, beads }, secrets] = await Promise.all([openInbox(project), readSecrets(root)]);
  const built = await buildDrainReport(
    {
      root,
      statePath: config.paths.state,
      beads,
      records,
      needsYou: items.map((item) => ({ ...item, next: HINTS[item.kind](item.id) })),
      isRunning: () => isListening(config.paths.socket),
      isConfidential: (bead) => fingerprintOfBead(bead) !== undefined,
      mask: (text) => secrets.mask(text),
    },
    { since, now, diffLines },
  );
  const text = await render(secrets.mask(built));
  if (flags.out === undefined) process.stdout.write(text);
  else writeOut(flags.out, text, 'the report');
}

async function isListening(path: string): Promise<boolean> {
  const { connectSocket } = await import('../../control/socket-address.ts');
  const socket = await connectSocket(path).catch(() => undefined);
  socket?.destroy();
  return socket !== undefined;
}
