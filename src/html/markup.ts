import { CODE_SPAN, paragraphsOf, showControls, showName } from '../support/foreign-text.ts';

/** HTML that is safe to emit. Every plain string is escaped on its way into one. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | null | undefined | Content[];

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** A template whose values are escaped, for text or for an attribute in double quotes. Its indentation is dropped. */
export function html(literals: TemplateStringsArray, ...values: Content[]): Markup {
  let source = '';
  for (const [index, literal] of literals.entries())
    source += literal.replace(/\n\s*/g, '\n') + sourceOf(values[index]);
  return new Markup(source);
}

/** A model's paragraphs. */
export function prose(text: string): Markup {
  return html`${paragraphsOf(text).map((paragraph) => html`<p class="prose">${inline(paragraph)}</p>`)}`;
}

/** A model's words, with what it put in backticks set as code. */
export function inline(text: string): Content {
  return text.split(CODE_SPAN).map((part, index) => (index % 2 === 0 ? part : html`<code>${part}</code>`));
}

/** A path, an id or another exact name. */
export function name(text: string): Markup {
  return html`<code class="name">${showName(text)}</code>`;
}

/** A bar of `value` out of `most`. It is SVG because the content security policy forbids style attributes. */
export function bar(value: number, most: number): Markup {
  const width = most > 0 ? ((value * 100) / most).toFixed(1) : 0;
  return html`<svg class="bar" aria-hidden="true"><rect width="${width}%" height="100%" rx="3"/></svg>`;
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  if (content === false || content === null || content === undefined) return '';
  return showControls(String(content)).replace(/[&<>"]/g, (character) => ENTITIES[character] ?? '');
}
