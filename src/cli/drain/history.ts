// The commands that show one bead's change and its transcript.
import { styleText } from 'node:util';
import type { Command } from 'commander';
import { fingerprintOfBead } from '../../audit/fixes/bead-ref.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { openBacklog } from '../../drain/backlog.ts';
import { type BeadDiff, readBeadDiff } from '../../drain/history/bead-diff.ts';
import { readTranscript } from '../../drain/history/transcript.ts';
import { noteShown } from '../../drain/person/shown.ts';
import { HIDDEN } from '../../drain/publisher.ts';
import { StateStore } from '../../drain/state/store.ts';
import type { TranscriptLine } from '../../events/transcript.ts';
import { git } from '../../git/git.ts';
import { branchOf } from '../../landing/bead-branch.ts';
import { readSecrets } from '../../sandbox/secrets.ts';
import { UsageError } from '../../support/errors.ts';
import { patchLines } from '../../support/patch.ts';
import { oneLine } from '../../support/text.ts';
import { findId } from '../../tracker/find-id.ts';
import { loadProject } from '../load-project.ts';
import { note } from '../output.ts';

const STYLES: Partial<Record<TranscriptLine['kind'], Parameters<typeof styleText>[0]>> = {
  heading: 'bold',
  file: 'bold',
  hunk: 'cyan',
  tool: 'cyan',
  added: 'green',
  removed: 'red',
  failure: 'red',
  output: 'dim',
};

export async function diff(typed: string, command: Command): Promise<void> {
  const project = loadProject(command);
  const { root, config } = project;
  const { id, isFinding } = await findBead(project, typed);
  if (isFinding && !command.opts<{ showFindings?: boolean }>().showFindings)
    throw new UsageError(`${id} fixes a security finding, which its diff gives away. Add --show-findings to see it.`);
  const store = new StateStore(config);
  const branch = config.workspace.branch || store.run?.branch || (await git(root, ['branch', '--show-current']));
  const [change, secrets] = await Promise.all([
    readBeadDiff({ root, branch, sandboxed: config.sandbox.enabled }, store.record(id)),
    readSecrets(root),
  ]);
  note(
    oneLine(
      `${id} ${whereabouts(change)}${change.patch === '' && change.state !== 'none' ? ' It changes nothing.' : ''}`,
    ),
  );
  printLines(patchLines(secrets.mask(change.patch)));
  noteShown(config.paths.state, [change]);
}

export async function log(typed: string, command: Command): Promise<void> {
  const project = loadProject(command);
  const { id, title, isFinding } = await findBead(project, typed);
  const lines = readTranscript(project.config.paths.state, id);
  if (lines.length === 0) return note(`${id} has no transcript. No drain has worked on it here, or not lately.`);
  if (isFinding) note(`${id} fixes a security finding, so what its agent and its gates said is left out. ${HIDDEN}`);
  printLines([{ kind: 'heading', text: oneLine(`${id}: ${title}`) }, { kind: 'note', text: '' }, ...lines]);
}

async function findBead(
  project: LoadedConfig,
  typed: string,
): Promise<{ id: string; title: string; isFinding: boolean }> {
  const { backlog } = await openBacklog(project);
  const id = findId(typed, backlog);
  const bead = backlog.beads.get(id);
  return { id, title: bead?.title ?? '', isFinding: bead === undefined || fingerprintOfBead(bead) !== undefined };
}

function whereabouts({ id, state, commit = '' }: BeadDiff): string {
  return {
    running: 'is not finished. This is what its workspace holds so far.',
    waiting: `waits on the branch ${branchOf(id)}.`,
    kept: `has not landed. Its work is kept on the branch ${branchOf(id)}.`,
    landed: `landed as ${commit.slice(0, 12)}.`,
    none: 'has no change to show.',
  }[state];
}

function printLines(lines: TranscriptLine[]): void {
  // Asking the terminal for each line would take longer than all the rest.
  const isColoured = styleText('red', 'x') !== 'x';
  const painted = lines.map(({ kind, text }) => {
    const style = isColoured ? STYLES[kind] : undefined;
    return `${style === undefined ? text : styleText(style, text, { validateStream: false })}\n`;
  });
  process.stdout.write(painted.join(''));
}
