import { isDeepStrictEqual } from 'node:util';
import { type Instance, render } from 'ink';
import type { ControlClient } from '../control/client.ts';
import type { AtariEvent } from '../events/event.ts';
import { App } from './app.tsx';
import { inputReader } from './input/keys.ts';
import { Canvas } from './screen/canvas.ts';
import { ENTER_SCREEN, HANDLED_SIGNALS, LEAVE_SCREEN } from './screen/modes.ts';
import { type Layout, Ui, type UiOptions } from './ui.ts';

/** A key is painted at once. Whatever else changes is gathered for this long. */
const REPAINT_MS = 50;

export type Ending =
  { kind: 'left' } | { kind: 'stopped'; event?: AtariEvent } | { kind: 'signal'; signal: NodeJS.Signals };

/** Runs the UI on this process's terminal, and restores the terminal however it ends. Exit the process afterwards. */
export async function runTui(client: ControlClient, owner: boolean): Promise<Ending> {
  const [settings, status] = await Promise.all([client.settings(), client.status()]);
  const conversation = settings.observer.enabled ? await client.conversation() : undefined;
  const over = new AbortController();
  try {
    return await new Promise<Ending>((end, fail) => {
      for (const signal of HANDLED_SIGNALS) process.on(signal, () => end({ kind: 'signal', signal }));
      process.on('uncaughtException', fail);
      // A terminal that has gone does not always send its signal.
      for (const event of ['end', 'error']) process.stdin.on(event, () => end({ kind: 'signal', signal: 'SIGHUP' }));
      process.stdout.write(ENTER_SCREEN);
      const leave = (): void => end({ kind: 'left' });
      const ui = show({ client, owner, settings, status, conversation, leave }, over.signal, fail);
      ui.live.follow(over.signal).then((event) => end({ kind: 'stopped', event }), fail);
    });
  } finally {
    over.abort();
    process.stdin.setRawMode(false);
    process.stdout.write(LEAVE_SCREEN);
  }
}

function show(options: Omit<UiOptions, 'changed'>, over: AbortSignal, fail: (error: unknown) => void): Ui {
  const canvas = new Canvas(process.stdout, !process.env.NO_COLOR);
  let ink: Instance | undefined;
  let layout: Layout | undefined;
  let timer: NodeJS.Timeout | undefined;
  let immediate: NodeJS.Immediate | undefined;

  const paint = (): void => {
    clearTimeout(timer);
    clearImmediate(immediate);
    timer = immediate = undefined;
    if (over.aborted) return;
    const next = ui.layout(canvas.size);
    if (!isDeepStrictEqual(next, layout)) lay((layout = next));
    canvas.paint();
  };
  const lay = (boxes: Layout): void => {
    const app = <App ui={ui} layout={boxes} canvas={canvas} onInput={onInput} />;
    if (ink) return ink.rerender(app);
    const plain = { exitOnCtrlC: false, patchConsole: false, isScreenReaderEnabled: false };
    ink = render(app, { stdout: canvas.inkOutput, debug: true, ...plain });
    ink.waitUntilExit().catch(fail);
  };
  const paintNow = (): void => void (immediate ??= setImmediate(paint));
  const paintAnew = (): void => {
    canvas.forget();
    paintNow();
  };
  const ui = new Ui({ ...options, changed: () => void (timer ??= setTimeout(paint, REPAINT_MS)) }, canvas.size);
  const onInput = inputReader((input) => {
    ui.onInput(input);
    if ('key' in input && input.key === 'ctrl+l') paintAnew();
    else paintNow();
  });
  process.stdout.on('resize', paintAnew);
  // Keys typed from the first frame on must not be echoed, and Ink turns raw mode on only after it.
  process.stdin.setRawMode(true);
  paint();
  return ui;
}
