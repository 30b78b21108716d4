import { EXIT, messageOf } from '../support/errors.ts';
import { type Environment, runProcess } from '../support/process.ts';
import type { EventBus } from './bus.ts';
import type { Diagnostics } from './diagnostics.ts';
import type { AtariEvent } from './event.ts';
import { tellingLine } from './telling-line.ts';

export interface NotifierOptions {
  bus: EventBus;
  /** `notify.command`; empty for none. */
  command: string;
  cwd: string;
  env: Environment;
  diagnostics: Diagnostics;
  timeoutMs?: number;
}

export interface Notifier {
  /** Waits for the notifications that are due, but in all no longer than one may take. Call it before exiting. */
  flush(): Promise<void>;
}

const TIMEOUT_MS = 30_000;
const MOST_WAITING = 1000;

/** Runs the command, one at a time and in order, when a person is needed or the queue empties. */
export function startNotifier({
  bus,
  command,
  cwd,
  env,
  diagnostics,
  timeoutMs = TIMEOUT_MS,
}: NotifierOptions): Notifier {
  const giveUp = new AbortController();
  let queue = Promise.resolve();
  let waiting = 0;
  let toldOfEmptyQueue = false;

  async function failureOf(event: AtariEvent): Promise<string | undefined> {
    if (giveUp.signal.aborted) return 'atari stopped before its turn';
    const options = {
      cwd,
      env,
      input: `${JSON.stringify(event)}\n`,
      timeoutMs,
      signal: giveUp.signal,
      keepBytes: 4096,
    };
    const { code, stderr, timedOut } = await runProcess('/bin/sh', ['-c', command], options);
    if (code === 0) return undefined;
    if (timedOut || giveUp.signal.aborted) return 'it took too long';
    return `${code === null ? 'a signal ended it' : `exit code ${code}`} ${tellingLine(stderr)}`.trim();
  }

  function send(event: AtariEvent): void {
    const warn = (cause: string): void => diagnostics.warn(`notify.command failed: ${cause}`, { event: event.type });
    if (waiting >= MOST_WAITING) return warn('too many notifications are waiting');
    waiting++;
    queue = queue.then(async () => {
      const failure = await failureOf(event).catch(messageOf);
      waiting--;
      if (failure !== undefined) warn(failure);
    });
  }

  if (command !== '') {
    bus.subscribe((event) => {
      if (event.type === 'iteration.start' || (event.type === 'drain.state_changed' && event.to === 'working')) {
        toldOfEmptyQueue = false;
      }
      if (needsPerson(event) || (emptiesQueue(event) && !toldOfEmptyQueue)) send(event);
      toldOfEmptyQueue ||= emptiesQueue(event);
    });
  }
  return {
    async flush() {
      const timer = setTimeout(() => giveUp.abort(), timeoutMs);
      await queue;
      clearTimeout(timer);
    },
  };
}

function needsPerson(event: AtariEvent): boolean {
  switch (event.type) {
    case 'bead.abandoned':
    case 'bead.question':
      return true;
    case 'bead.waiting':
      return event.needs_approval;
    case 'drain.state_changed':
      // The user's own pause has no reason.
      return event.to === 'paused' && Boolean(event.reason);
    case 'iteration.end':
      return event.result === 'unlanded';
    case 'error':
      return event.needs_person === true;
    case 'drain.stop':
      return event.exit_code === EXIT.budget;
    default:
      return false;
  }
}

/** An idle spell with an end is a wait for a retry, not an empty queue. */
function emptiesQueue(event: AtariEvent): boolean {
  if (event.type === 'drain.stop') return event.reason === 'queue empty';
  return event.type === 'drain.state_changed' && event.from === 'working' && event.to === 'idle' && !event.until;
}
