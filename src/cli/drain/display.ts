import type { EventBus } from '../../events/bus.ts';
import { formatEvent } from '../../events/describe.ts';
import type { AtariEvent } from '../../events/event.ts';
import { note } from '../output.ts';

export type Display = 'tui' | 'lines' | 'none';

/** Shows the run on the terminal UI or as plain lines. If the UI ends early, the lines take over. */
export async function showProgress(
  display: Display,
  bus: EventBus,
  socketPath: string,
): Promise<{ close(): Promise<void> }> {
  let lines = display === 'lines';
  /** What the user should still see once the UI has left the screen. */
  const parting = new Map<string, AtariEvent>();
  const flush = (): void => {
    for (const event of parting.values()) note(formatEvent(event));
    parting.clear();
  };
  bus.subscribe((event) => {
    const paused = event.type === 'drain.state_changed' && event.to === 'paused' && event.reason !== undefined;
    if (lines && isProgress(event)) note(formatEvent(event));
    else if (event.type === 'drain.stop' || paused) parting.set(event.type, event);
    else if (event.type === 'drain.state_changed' && event.to !== 'stopped') parting.delete(event.type);
  });
  const tui = display === 'tui' ? (await import('../attach.ts')).openOwnedTui({ socketPath }) : undefined;
  void tui?.closed.then(() => (lines = true));
  return {
    close: async () => {
      await tui?.close();
      flush();
    },
  };
}

/** The rest is in `atari events`. */
function isProgress(event: AtariEvent): boolean {
  switch (event.type) {
    case 'turn.complete':
    case 'bead.changed':
    case 'session.end':
      return false;
    case 'claude.tool_result':
      return event.is_error;
    case 'drain.state_changed':
      return event.to !== 'stopped' && (event.to !== 'working' || event.from !== 'idle' || event.reason !== undefined);
    default:
      return true;
  }
}
