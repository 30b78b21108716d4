import { findByTrailer } from '../git/repository.ts';
import { fillTemplate } from '../support/template.ts';
import { clip, oneLine, plainText } from '../support/text.ts';
import type { Change } from './lander.ts';

const TRAILER = 'Bead';

/** `template` is `landing.subject`. */
export function commitMessage(change: Change, template: string): string {
  const { id, title, type, subject, summary } = change;
  const proposed = oneLine(subject ?? '') || oneLine(title) || id;
  const values = { Subject: proposed, BeadID: id, BeadTitle: title, BeadType: type };
  const paragraphs = [
    oneLine(fillTemplate(template, values), 200) || oneLine(proposed, 200),
    clip(plainText(summary).trim(), 8000),
    trailerOf(change),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

/** Message linters refuse long lines, and agents write a paragraph as one. Indented lines are code, and stay. */
export function wrapLines(text: string): string {
  return text.replace(/^\S.{72,}/gm, (line) => line.replace(/(\S.{0,71}|\S+)(?: +|$)/g, '$1\n').trimEnd());
}

/** Puts the bead's trailer back where git looks for it, if a hook has removed it or written a paragraph after it. */
export function withTrailer(message: string, change: Pick<Change, 'id' | 'reverts'>): string {
  const trailer = trailerOf(change);
  const [subject = '', ...paragraphs] = message.trim().split(/\n\s*\n/);
  const last = paragraphs.at(-1)?.split('\n') ?? [''];
  const others = last.every((line) => /^[A-Za-z\d-]+: \S/.test(line)) ? paragraphs.splice(-1).flatMap(() => last) : [];
  const body = paragraphs.map((paragraph) =>
    paragraph
      .split('\n')
      .filter((line) => line !== trailer)
      .join('\n'),
  );
  const trailers = others.includes(trailer) ? others : [...others, trailer];
  return `${[subject, ...body, trailers.join('\n')].filter(Boolean).join('\n\n')}\n`;
}

/** The newest commit on a branch, after `since`, that landed this bead. */
export function findLanded(
  root: string,
  range: { branch: string; ref?: string; since?: string },
  beadId: string,
): Promise<string | undefined> {
  return findByTrailer(root, range, TRAILER, oneLine(beadId));
}

function trailerOf({ id, reverts }: Pick<Change, 'id' | 'reverts'>): string {
  return `${reverts ? 'Reverts' : TRAILER}: ${oneLine(id)}`;
}
