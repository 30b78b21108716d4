import type { KeyInput } from '../input/keys.ts';
import type { Size } from '../screen/canvas.ts';
import type { Line } from '../screen/line.ts';

export type Hint = [keys: string, effect: string];

/** What is inside one frame of the screen. */
export interface Pane {
  /** For the two ends of the top border. */
  heading(): { title: string; detail?: string; note?: string };
  draw(size: Size, focused: boolean): Line[];
  /** For the footer, most useful first. */
  hints(): Hint[];
  /** False passes the input on to the keys that work everywhere. */
  onInput(input: KeyInput): boolean;
  /** The bead under the cursor. */
  selectedBead?(): string | undefined;
  /** For a sheet that gets its content from the drain. It never rejects. */
  fetch?(): Promise<void>;
  /** Whether it is to be fetched again after each event of its bead. */
  readonly live?: boolean;
}

/** What a pane can ask of the screen around it. */
export interface PaneHost {
  /** Shows a pane over the others until it is dismissed. */
  open(sheet: Pane): void;
  openBead(id: string): void;
  openDiff(id: string): void;
  /** Lets the user edit a search in the footer. */
  search(text: string, onChange: (text: string) => void): void;
  /** Asks for a repaint after a change that no key caused. */
  changed(): void;
}
