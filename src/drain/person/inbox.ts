import { tryGit } from '../../git/git.ts';
import type { Bead } from '../../tracker/tracker.ts';
import { unheard } from '../agent/bead-text.ts';
import type { BeadRecord } from '../bead/record.ts';
import type { InboxItem } from '../handle.ts';
import type { TrackerReader } from '../publisher.ts';
import { parkedFor } from '../schedule/selection.ts';

const KINDS: InboxItem['kind'][] = ['question', 'approval', 'abandoned'];

export interface InboxSources {
  root: string;
  records: ReadonlyMap<string, BeadRecord>;
  tracker: TrackerReader;
  /** What may be shown of something that a model or a gate said about a bead. */
  quote(this: void, bead: Bead, text: string): string;
}

/** All that waits for a person, the quickest to deal with first. It needs no running drain. */
export async function readInbox({ root, records, tracker, quote }: InboxSources): Promise<InboxItem[]> {
  const { beads } = await tracker.read();
  const itemOf = async (record: BeadRecord): Promise<InboxItem | undefined> => {
    const { id, stage, base, attempt } = record;
    const bead = beads.get(id);
    if (bead === undefined) return undefined;
    const { title } = bead;
    const why = parkedFor(record, bead);
    if (stage.kind === 'parked' && (why === 'question' || why === 'abandoned'))
      return { id, kind: why, text: quote(bead, stage.text), title };
    const approval = stage.kind === 'waiting' && bead.status === 'in_progress' ? stage.ticket.approval : undefined;
    if (approval === undefined) return undefined;
    const { head, heldBecause } = approval;
    const [detail, stat] = await Promise.all([
      tracker.show(id),
      tryGit(root, ['diff', '--no-color', '--no-ext-diff', '--shortstat', base ?? head, head, '--']),
    ]);
    // Work that a person has commented on since is going back to its agent.
    if (detail === undefined || unheard(detail, attempt?.heard) !== '') return undefined;
    const said = [heldBecause, attempt?.decision?.text].filter(Boolean).join('\n\n');
    return { id, kind: 'approval', text: `${quote(bead, said)}\n\n${stat.stdout.trim()}`.trim(), title, head };
  };
  const waiting = records.values().filter(({ stage }) => stage.kind === 'parked' || stage.kind === 'waiting');
  const items = await Promise.all(waiting.map(itemOf));
  return KINDS.flatMap((kind) => items.filter((item): item is InboxItem => item?.kind === kind));
}
