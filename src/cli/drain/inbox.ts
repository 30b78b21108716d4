import type { Command } from 'commander';
import { fingerprintOfBead } from '../../audit/fixes/bead-ref.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { openBacklog } from '../../drain/backlog.ts';
import type { InboxItem } from '../../drain/handle.ts';
import { readInbox } from '../../drain/person/inbox.ts';
import { noteShown } from '../../drain/person/shown.ts';
import { HIDDEN } from '../../drain/publisher.ts';
import { StateStore } from '../../drain/state/store.ts';
import { clip, oneLine } from '../../support/text.ts';
import type { Backlog } from '../../tracker/tracker.ts';
import { loadProject } from '../load-project.ts';
import { print, printJson } from '../output.ts';

export const HINTS: Record<InboxItem['kind'], (id: string) => string> = {
  question: (id) => `atari tell ${id} ANSWER`,
  approval: (id) => `atari diff ${id}, then atari approve ${id} or atari tell ${id} TEXT`,
  abandoned: (id) => `atari log ${id}, then atari retry ${id} or atari tell ${id} TEXT`,
};

export async function inbox(command: Command): Promise<void> {
  const project = loadProject(command);
  const { json, showFindings } = command.opts<{ json?: boolean; showFindings?: boolean }>();
  const { items } = await openInbox(project, showFindings);
  noteShown(project.config.paths.state, items);
  if (json) return printJson({ items });
  print(items.length === 0 ? 'Nothing needs you.' : items.map(describe).join('\n\n'));
}

/** What waits for a person, with the beads and the records that it was read from. */
export async function openInbox(
  project: LoadedConfig,
  showFindings = false,
): Promise<{ items: InboxItem[]; beads: Backlog['beads']; records: StateStore['records'] }> {
  const { tracker, backlog } = await openBacklog(project);
  const { records } = new StateStore(project.config);
  const items = await readInbox({
    root: project.root,
    records,
    tracker,
    quote: (bead, text) => (showFindings || fingerprintOfBead(bead) === undefined ? text : HIDDEN),
  });
  return { items, beads: backlog.beads, records };
}

function describe({ id, kind, title, text }: InboxItem): string {
  const body = clip(text, 2000).replace(/^/gm, '  | ');
  return `${oneLine(`${id} (${kind}): ${title}`, 200)}\n${body}\n  Next: ${oneLine(HINTS[kind](id))}`;
}
