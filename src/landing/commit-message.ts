import { findByTrailer } from '../git/repository.ts';
import { clip, oneLine, plainText } from '../support/text.ts';
import type { Change } from './lander.ts';

const TRAILER = 'Bead';

export function commitMessage({ id, title, subject, summary }: Change): string {
  const paragraphs = [
    oneLine(subject ?? '', 200) || oneLine(title, 200) || oneLine(id),
    clip(plainText(summary).trim(), 8000),
    `${TRAILER}: ${oneLine(id)}`,
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

/** The newest commit on a branch, after `since`, that landed this bead. */
export function findLanded(
  root: string,
  range: { branch: string; since?: string },
  beadId: string,
): Promise<string | undefined> {
  return findByTrailer(root, range, TRAILER, oneLine(beadId));
}
