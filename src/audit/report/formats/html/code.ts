import { codeListing, MAX_LINE_LENGTH } from '../../../../html/code.ts';
import { type Content, html, name } from '../../../../html/markup.ts';
import { clip } from '../../../../support/text.ts';
import type { ListedFinding } from '../../report.ts';
import { place } from '../wording.ts';

const MAX_LINES = 80;

/** The code at a finding, from the snapshot if the citation held, with the cited lines marked. */
export function citedCode(finding: ListedFinding): Content {
  const { excerpt, evidence, file, line_start, line_end } = finding;
  // A scanner's result may quote nothing.
  const quote = (caption: string): Content =>
    evidence !== '' && codeListing({ caption, lines: shorten(evidence.split('\n')), file });
  if (excerpt === null) return quote("The hunter's quote, which was not found at this place");

  const lines = shorten(excerpt.lines);
  const isCited = (number: number): boolean => number >= line_start && number <= line_end;
  const listing = codeListing({ caption: name(place(finding)), lines, file, firstLine: excerpt.first_line, isCited });
  // An excerpt of long lines is cut, and may then lack the very code that the finding is about.
  const shown = lines.map((line) => clip(line, MAX_LINE_LENGTH)).join('');
  return html`${listing}${!squeeze(shown).includes(squeeze(evidence)) && quote("The hunter's quote")}`;
}

function squeeze(code: string): string {
  return code.replace(/\s+/g, '');
}

function shorten(lines: string[]): string[] {
  return lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES), '…'] : lines;
}
