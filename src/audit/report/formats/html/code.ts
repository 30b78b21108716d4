import { basename } from 'node:path';
import hljs from 'highlight.js/lib/common';
import { clip } from '../../../../support/text.ts';
import type { ListedFinding } from '../../report.ts';
import { showControls } from '../foreign-text.ts';
import { place } from '../wording.ts';
import { html, Markup, name } from './markup.ts';

/** These keep a minified file from swelling the page, and from stalling the highlighter's regular expressions. */
const MAX_LINES = 80;
const MAX_LINE_LENGTH = 500;

/** The code at a finding, from the snapshot if the citation held, with the cited lines marked. */
export function codeOf(finding: ListedFinding): Markup {
  const { excerpt, evidence, file, line_start, line_end } = finding;
  const quote = (caption: string): Markup =>
    listing(
      html`${caption}`,
      highlight(evidence.split('\n'), file).map((line) => html`<span>${line}\n</span>`),
    );
  if (excerpt === null) return quote("The hunter's quote, which was not found at this place");

  const lines = highlight(excerpt.lines, file).map((line, index) => {
    const number = excerpt.first_line + index;
    const cited = number >= line_start && number <= line_end;
    return html`<span data-line="${number}"${cited && html` class="cited"`}>${line}\n</span>`;
  });
  // An excerpt of long lines is cut, and may then lack the very code that the finding is about.
  const cut = !squeeze(shorten(excerpt.lines).join('')).includes(squeeze(evidence));
  return html`${listing(name(place(finding)), lines)}${cut && quote("The hunter's quote")}`;
}

function squeeze(code: string): string {
  return code.replace(/\s+/g, '');
}

function shorten(lines: string[]): string[] {
  const shown = lines.slice(0, MAX_LINES).map((line) => clip(line, MAX_LINE_LENGTH));
  return lines.length > MAX_LINES ? [...shown, '…'] : shown;
}

function listing(caption: Markup, lines: Markup[]): Markup {
  return html`<figure class="code"><figcaption>${caption}</figcaption><pre>${lines}</pre></figure>`;
}

/** Highlights the lines together, so that a string or comment can span several, and returns each as HTML of its own. */
function highlight(lines: string[], file: string): Markup[] {
  const ending = basename(file).split('.').at(-1) ?? '';
  const language = hljs.getLanguage(ending) === undefined ? 'plaintext' : ending;
  const open: string[] = [];
  return hljs
    .highlight(shorten(lines).map(showControls).join('\n'), { language, ignoreIllegals: true })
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
