import type { Command } from 'commander';
import { integer, readValue } from '../../config/fields.ts';
import { formatEvent } from '../../events/describe.ts';
import type { AtariEvent } from '../../events/event.ts';
import { followEvents, tailEvents } from '../../events/read.ts';
import { loadProject } from '../load-project.ts';
import { note, print, printJson } from '../output.ts';

export interface EventsOptions {
  follow?: boolean;
  count: string;
  bead?: string;
  json?: boolean;
}

/** The events to print are held in memory. */
const MOST_EVENTS = 100_000;

export async function printEvents(options: EventsOptions, command: Command): Promise<void> {
  const count = readValue(integer(0, MOST_EVENTS), options.count, '--count');
  const { bead } = options;
  const { log } = loadProject(command).config.paths;
  const show = (event: AtariEvent): void => (options.json ? printJson(event, 0) : print(formatEvent(event)));
  if (options.follow) {
    const readerGone = new AbortController();
    process.stdout.once('error', () => readerGone.abort());
    for await (const event of followEvents(log, { count, bead, signal: readerGone.signal })) show(event);
    return;
  }
  const events = await tailEvents(log, { count, bead });
  events.forEach(show);
  if (events.length === 0 && count > 0) note(`No events${bead === undefined ? '' : ` of ${bead}`} in ${log}.`);
}
