import { basename } from 'node:path';
import hljs from 'highlight.js/lib/common';
import { showControls } from '../support/foreign-text.ts';
import { patchLines } from '../support/patch.ts';
import { clip } from '../support/text.ts';
import { type Content, html, Markup } from './markup.ts';

/** Keeps a minified file from swelling the page, and from stalling the highlighter's regular expressions. */
export const MAX_LINE_LENGTH = 500;

export interface CodeListing {
  caption: Content;
  lines: string[];
  /** Its ending chooses the language, as in `app.py` or `change.diff`. */
  file: string;
  /** With it, the lines are numbered. */
  firstLine?: number;
  /** Whether the line of this number is marked. */
  isCited?: (number: number) => boolean;
}

export function codeListing({ caption, lines, file, firstLine, isCited }: CodeListing): Markup {
  const rows = highlight(lines, file).map((line, index) => {
    if (firstLine === undefined) return html`<span>${line}\n</span>`;
    const number = firstLine + index;
    return html`<span data-line="${number}"${isCited?.(number) && html` class="cited"`}>${line}\n</span>`;
  });
  return html`<figure class="code"><figcaption>${caption}</figcaption><pre>${rows}</pre></figure>`;
}

/** One file's patch, without its header. `file` chooses the language. */
export function diffListing({ caption, patch, file }: { caption: Content; patch: string; file: string }): Markup {
  const lines = patchLines(patch);
  const isCode = (text: string): boolean => /^[-+ ]/.test(text);
  const code = highlight(
    lines.map(({ text }) => (isCode(text) ? text.slice(1) : '')),
    file,
  );
  const rows = lines.map(({ kind, text }, index) =>
    isCode(text)
      ? html`<span class="${kind}">${text.charAt(0)} ${code[index]}\n</span>`
      : html`<span class="hunk">${text}\n</span>`,
  );
  return html`<figure class="code diff"><figcaption>${caption}</figcaption>${rows.length > 0 && html`<pre>${rows}</pre>`}</figure>`;
}

/** Highlights the lines together, so that a string or comment can span several, and returns each as HTML of its own. */
function highlight(lines: string[], file: string): Markup[] {
  const ending = basename(file).split('.').at(-1) ?? '';
  const language = hljs.getLanguage(ending) === undefined ? 'plaintext' : ending;
  const code = lines.map((line) => showControls(clip(line, MAX_LINE_LENGTH))).join('\n');
  const open: string[] = [];
  return hljs
    .highlight(code, { language, ignoreIllegals: true })
    .value.split('\n')
    .map((line) => {
      const reopened = open.join('');
      for (const [tag] of line.matchAll(/<[^>]+>/g)) {
        if (tag === '</span>') open.pop();
        else open.push(tag);
      }
      return new Markup(`${reopened}${line}${'</span>'.repeat(open.length)}`);
    });
}
