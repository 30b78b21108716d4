import type { ControlClient } from '../control/client.ts';
import type { AtariEvent } from '../events/event.ts';
import { drawScreen } from './draw.ts';
import { readInput } from './input/keys.ts';
import { Canvas } from './screen/canvas.ts';
import { ENTER_SCREEN, HANDLED_SIGNALS, LEAVE_SCREEN } from './screen/modes.ts';
import { Ui, type UiOptions } from './ui.ts';

/** A key is painted at once. Whatever else changes is gathered for this long. */
const REPAINT_MS = 50;

export type TuiExit =
  { kind: 'left' } | { kind: 'stopped'; event?: AtariEvent } | { kind: 'signal'; signal: NodeJS.Signals };

/** Runs the UI on this process's terminal, and restores the terminal however it ends. Exit the process afterwards. */
export async function runTui(client: ControlClient, owner: boolean): Promise<TuiExit> {
  const [settings, status] = await Promise.all([client.settings(), client.status()]);
  const conversation = settings.observer.enabled ? await client.conversation() : undefined;
  const over = new AbortController();
  try {
    return await new Promise<TuiExit>((end, fail) => {
      for (const signal of HANDLED_SIGNALS) process.on(signal, () => end({ kind: 'signal', signal }));
      process.on('uncaughtException', fail);
      // A terminal that has gone does not always send its signal.
      for (const event of ['end', 'error']) process.stdin.on(event, () => end({ kind: 'signal', signal: 'SIGHUP' }));
      process.stdout.write(ENTER_SCREEN);
      const leave = (): void => end({ kind: 'left' });
      const ui = show({ client, owner, settings, status, conversation, leave }, over.signal);
      ui.live.follow(over.signal).then((event) => end({ kind: 'stopped', event }), fail);
    });
  } finally {
    over.abort();
    process.stdin.setRawMode(false);
    process.stdout.write(LEAVE_SCREEN);
  }
}

function show(options: Omit<UiOptions, 'changed'>, over: AbortSignal): Ui {
  const canvas = new Canvas(process.stdout, !process.env.NO_COLOR);
  let timer: NodeJS.Timeout | undefined;
  let immediate: NodeJS.Immediate | undefined;

  const paint = (): void => {
    clearTimeout(timer);
    clearImmediate(immediate);
    timer = immediate = undefined;
    if (!over.aborted) canvas.paint(drawScreen(ui, canvas.size, canvas.colour));
  };
  const paintNow = (): void => void (immediate ??= setImmediate(paint));
  const paintAnew = (): void => {
    canvas.forget();
    paintNow();
  };
  const ui = new Ui({ ...options, changed: () => void (timer ??= setTimeout(paint, REPAINT_MS)) }, canvas.size);
  process.stdin.setRawMode(true);
  readInput(process.stdin, (input) => {
    ui.onInput(input);
    if ('key' in input && input.key === 'ctrl+l') paintAnew();
    else paintNow();
  });
  process.stdout.on('resize', paintAnew);
  paint();
  return ui;
}
