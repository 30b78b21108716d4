// Foreign text as GitHub-flavoured Markdown that renders as that text and nothing else.
import { CODE_SPAN, paragraphsOf, showControls, showName } from './foreign-text.ts';

/** A run without spaces, in which a code span counts as one character. */
const WORD = new RegExp(`(?:${CODE_SPAN.source}|\\S)+`, 'g');
/** Most words are like this and need no work, which saves most of the time. */
const PLAIN_WORD = /^[a-z\d,;'()-]+$/i;
/** GitHub links addresses, mentions and issue numbers even when they are escaped, but never inside code. */
const NEEDS_CODE = /:\/\/|www\.|@|#\d|`/i;
const MARKUP = /[\\*[\]|~$#]|(?<![a-z\d])_|_(?![a-z\d])/gi;
/** What starts a list, a rule, a heading's underline or a table's. */
const BLOCK_START = /^(\d+(?=[.)])|(?=[-+=:]))/;

/** Paragraphs, with their line breaks kept. */
export function prose(text: string): string {
  return paragraphsOf(text)
    .map((paragraph) => paragraph.split('\n').map(inline).join('  \n'))
    .join('\n\n');
}

/** One line, which may stand anywhere but in a table. */
export function inline(text: string): string {
  const line = showControls(text).replace(/\s+/g, ' ').trim();
  return line.replace(WORD, renderWord).replace(BLOCK_START, '$1\\');
}

export function code(name: string): string {
  const text = showName(name);
  const fence = fenceFor(text, 1);
  // A parser drops one space from each end, and a span cannot be empty.
  const pad = /^$|^[` ]|[` ]$/.test(text) ? ' ' : '';
  return `${fence}${pad}${text}${pad}${fence}`;
}

/** Must not be indented or quoted: only then can nothing but its own fence end it. */
export function codeBlock(source: string, file: string): string {
  const text = showControls(source);
  const fence = fenceFor(text, 3);
  return `${fence}${/\.(\w{1,10})$/.exec(file)?.[1] ?? ''}\n${text}\n${fence}`;
}

/** Joins the blocks that are present. */
export function blocks(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** A bold label, and the text after it. Nothing if there is no text. */
export function labelled(label: string, text: string | null | undefined): string {
  return text ? `**${label}.** ${prose(text)}` : '';
}

export function list(items: string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}

function renderWord(word: string): string {
  if (PLAIN_WORD.test(word)) return word;
  const [before = '', span, after = '', ...more] = word.split(CODE_SPAN);
  if (more.length > 0 || NEEDS_CODE.test(before) || NEEDS_CODE.test(after)) return code(word);
  return span === undefined ? escape(word) : `${escape(before)}${code(span)}${escape(after)}`;
}

/** Entities for HTML's own characters, since not every renderer honours a backslash before them. */
function escape(text: string): string {
  return text.replace(MARKUP, '\\$&').replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

function fenceFor(text: string, shortest: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(shortest, longest + 1));
}
