import type { ObserverHistory, ObserverUpdate, UiSettings } from '../../control/api.ts';
import type { ControlClient } from '../../control/client.ts';
import { messageOf } from '../../support/errors.ts';
import { formatUsd } from '../../support/text.ts';
import { Scroll } from '../input/cursor.ts';
import { LineEditor } from '../input/editor.ts';
import type { KeyInput } from '../input/keys.ts';
import type { Size } from '../screen/canvas.ts';
import { type Line, span } from '../screen/line.ts';
import { type Paragraph, paragraphLines } from '../screen/paragraphs.ts';
import type { Hint, PaneHost, Pane } from './pane.ts';

const KEPT_PARAGRAPHS = 500;
const WELCOME: Paragraph = {
  text: 'Ask about the run, such as why a gate failed or what an agent is doing. The observer only reads, and its cost counts against the budget.',
  tone: 'dim',
};

export class ObserverPane implements Pane {
  /** While it is set, letters go into the question and not to the keys that work everywhere. */
  typing = false;
  readonly #host: PaneHost;
  readonly #client: ControlClient;
  readonly #settings: UiSettings['observer'];
  readonly #scroll = new Scroll({ follows: true });
  #editor = new LineEditor();
  #transcript: Paragraph[] = [];
  /** The paragraph that streamed text is added to. */
  #answer: Paragraph | undefined;
  #asking: AbortController | undefined;
  #costUsd = 0;

  constructor(host: PaneHost, client: ControlClient, settings: UiSettings['observer']) {
    this.#host = host;
    this.#client = client;
    this.#settings = settings;
  }

  /** Shows what was asked before this UI attached, which the observer remembers. */
  restore({ exchanges, cost_usd }: ObserverHistory): void {
    for (const { question, answer, problem } of exchanges) {
      this.#addQuestion(question);
      if (answer !== '') this.#apply({ type: 'text', text: answer });
      this.#apply({ type: 'end', problem });
    }
    this.#costUsd = cost_usd;
  }

  heading(): ReturnType<Pane['heading']> {
    const { model, show_cost } = this.#settings;
    return { title: 'Observer', detail: model, note: show_cost ? formatUsd(this.#costUsd) : '' };
  }

  draw({ width, height }: Size, focused: boolean): Line[] {
    const lines = paragraphLines(this.#transcript.length > 0 ? this.#transcript : [WELCOME], width - 2);
    if (this.#asking !== undefined && this.#answer === undefined) lines.push([span('Thinking…', 'dim')]);
    const rule = height >= 6 ? [[span('─'.repeat(width), 'dim')]] : [];
    const room = height - rule.length - 1;
    const visible = this.#scroll.draw(lines, room);
    const draft = focused && this.typing ? this.#editor.line(width - 3) : [span(this.#editor.text, 'dim')];
    const gap = Array.from({ length: room - visible.length }, (): Line => []);
    return [...visible, ...gap, ...rule, [span(' > ', focused && this.typing ? 'heading' : 'dim'), ...draft]];
  }

  hints(): Hint[] {
    const scroll: Hint = ['↑↓', 'scroll'];
    if (this.#asking !== undefined) return [['esc', 'cancel'], scroll];
    return this.typing ? [['enter', 'ask'], ['esc', 'stop typing'], scroll] : [['enter', 'type a question'], scroll];
  }

  onInput(input: KeyInput): boolean {
    const key = 'key' in input ? input.key : '';
    if (this.#asking !== undefined && (key === 'escape' || key === 'ctrl+c')) this.#asking.abort();
    else if (!this.typing && key === 'enter') this.typing = true;
    else if (!this.typing) return this.#scroll.move(key);
    else if (key === 'escape') this.typing = false;
    else if (key === 'ctrl+c' && this.#editor.text !== '') this.#editor = new LineEditor();
    else if (key === 'enter') void this.#ask(this.#editor.text.trim());
    else return this.#editor.edit(input) || this.#scroll.move(key);
    return true;
  }

  async #ask(question: string): Promise<void> {
    if (question === '' || this.#asking !== undefined) return;
    const { signal } = (this.#asking = new AbortController());
    this.#editor = new LineEditor();
    this.#addQuestion(question);
    this.#scroll.move('end');
    try {
      await this.#client.ask(question, signal, (update) => this.#apply(update));
    } catch (error) {
      this.#apply({ type: 'end', problem: signal.aborted ? 'Cancelled.' : messageOf(error) });
    }
    this.#asking = undefined;
    this.#host.changed();
  }

  #addQuestion(text: string): void {
    const earlier = this.#transcript.length > 0 ? [...this.#transcript.slice(-KEPT_PARAGRAPHS), { text: '' }] : [];
    this.#transcript = [...earlier, { label: '> ', labelTone: 'heading', text, tone: 'strong' }];
  }

  #apply(update: ObserverUpdate): void {
    if (update.type === 'cost') {
      this.#costUsd = update.cost_usd;
    } else if (update.type === 'text' && this.#answer !== undefined) {
      this.#answer.text += update.text;
    } else if (update.type === 'text') {
      this.#transcript.push((this.#answer = { text: update.text.trimStart() }));
    } else {
      this.#answer = undefined;
      if (update.type === 'tool') this.#transcript.push({ label: '· ', text: update.summary, tone: 'dim' });
      else if (update.problem !== undefined) this.#transcript.push({ text: update.problem, tone: 'warn' });
    }
    this.#host.changed();
  }
}
