import type { ActiveBead, DrainStatus, Phase } from '../../control/api.ts';
import { countOf } from '../../support/text.ts';
import { costText, timeSince } from '../header.ts';
import { Cursor } from '../input/cursor.ts';
import type { KeyInput } from '../input/keys.ts';
import type { Size } from '../screen/canvas.ts';
import { cell, type Line, span, type Tone, widthOf } from '../screen/line.ts';
import type { Hint, PaneHost, Pane } from './pane.ts';

const SHRINK_AFTER_MS = 10_000;

const PHASE_TONES: Record<Phase, Tone> = {
  preparing: 'dim',
  working: 'good',
  follow_up: 'warn',
  repairing: 'warn',
  verifying: 'accent',
  rechecking: 'accent',
  blocked: 'bad',
};

/** Without a worker, a bead in the merge queue. Without a bead, an idle worker. */
interface Row {
  worker?: number;
  bead?: ActiveBead;
}

export class WorkersPane implements Pane {
  readonly #host: PaneHost;
  readonly #status: () => DrainStatus;
  readonly #cursor = new Cursor();
  #rows: Row[] = [];
  #wanted = { rows: 1, until: 0 };

  constructor(host: PaneHost, status: () => DrainStatus) {
    this.#host = host;
    this.#status = status;
  }

  /** Shrinks only after a while, so that the screen does not jump each time a bead passes through the merge queue. */
  wantedRows(): number {
    const [rows, now] = [rowsOf(this.#status()).length, Date.now()];
    if (rows >= this.#wanted.rows || now > this.#wanted.until) this.#wanted = { rows, until: now + SHRINK_AFTER_MS };
    return this.#wanted.rows;
  }

  heading(): ReturnType<Pane['heading']> {
    const { active, workers, remote_workers } = this.#status();
    const busy = active.filter(({ worker }) => worker !== undefined).length;
    const merging = active.length > busy ? `, ${active.length - busy} in the merge queue` : '';
    const note = remote_workers && countOf(remote_workers.length, 'remote worker');
    return { title: 'Workers', detail: `${busy} of ${workers} busy${merging}`, note };
  }

  draw(size: Size, focused: boolean): Line[] {
    const all = rowsOf(this.#status());
    this.#rows =
      all.length <= size.height ? all : [...all.filter(({ bead }) => bead), ...all.filter(({ bead }) => !bead)];
    const idWidth = Math.min(Math.max(...all.map(({ bead }) => widthOf([span(bead?.id ?? '')]))), size.width >> 2);
    const guessed = this.#status().cost_guessed ?? false;
    const numberWidth = String(this.#status().workers).length;
    return this.#cursor.draw(this.#rows, size, focused, ({ worker, bead }, width) => {
      const number = span(`${String(worker ?? '→').padStart(numberWidth)} `, 'dim');
      return [number, ...(bead ? beadColumns(bead, guessed, idWidth, width - numberWidth - 1) : [span('idle', 'dim')])];
    });
  }

  hints(): Hint[] {
    return [
      ['L', 'log'],
      ['D', 'diff'],
      ['t', 'tell'],
      ['S', 'stop'],
      ['enter', 'details'],
      ['f', 'its events'],
    ];
  }

  onInput(input: KeyInput): boolean {
    if (!('key' in input)) return false;
    const id = this.selectedBead();
    if (input.key === 'enter' && id !== undefined) this.#host.openBead(id);
    return input.key === 'enter' || this.#cursor.move(input.key, this.#rows.length);
  }

  selectedBead(): string | undefined {
    return this.#rows[this.#cursor.index]?.bead?.id;
  }
}

function rowsOf({ workers, active }: DrainStatus): Row[] {
  const byWorker = new Map(active.map((bead) => [bead.worker, bead]));
  return [
    ...Array.from({ length: workers }, (_, index) => ({ worker: index + 1, bead: byWorker.get(index + 1) })),
    ...active.filter(({ worker }) => worker === undefined).map((bead) => ({ bead })),
  ];
}

function beadColumns(bead: ActiveBead, guessed: boolean, idWidth: number, width: number): Line {
  const roomy = width >= 70;
  const facts = [
    ...cell(bead.phase.replace('_', '-'), 10, PHASE_TONES[bead.phase]),
    ...(roomy && bead.agent !== undefined ? cell(bead.agent, 6, 'dim') : []),
    ...(roomy ? cell(`turn ${bead.turn}`, 8) : cell(`t${bead.turn}`, 4)),
    span(`${timeSince(bead.started_at).padStart(6)} ${costText(bead.cost_usd, guessed).padStart(6)}  `),
  ];
  const rest = width - idWidth - 1 - widthOf(facts);
  const title = bead.attempt > 1 ? `(try ${bead.attempt}) ${bead.title}` : bead.title;
  const activity = span(bead.activity ?? '', bead.phase === 'blocked' ? 'bad' : 'dim');
  const id = cell(bead.id, idWidth, 'accent');
  if (rest < 50) return [...id, ...facts, bead.activity ? activity : span(title)];
  return [...id, ...cell(title, Math.min(rest >> 1, 50)), ...facts, activity];
}
