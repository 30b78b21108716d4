// A bead's text as an agent is given it, and what is new in it since then.
import { hash } from 'node:crypto';
import { ATARI } from '../../tracker/claims.ts';
import type { BeadDetail } from '../../tracker/tracker.ts';

export function showBead(bead: BeadDetail): string {
  const facts = [
    `Type: ${bead.type}`,
    `Priority: P${bead.priority}`,
    ...(bead.parent ? [`Parent: ${bead.parent}`] : []),
  ];
  const comments = bead.comments.map(showComment);
  return [`# ${bead.title}\n${facts.join(', ')}`, ...sections(bead), ...comments].join('\n\n');
}

/** Stands for all that people have written in the bead. */
export function digestsOf(bead: BeadDetail): string[] {
  return instructions(bead).map(digest);
}

/** What people have written that is not among `heard`, or an empty text. */
export function unheard(bead: BeadDetail, heard: string[] | undefined): string {
  if (heard === undefined) return '';
  return instructions(bead)
    .filter((part) => !heard.includes(digest(part)))
    .join('\n\n');
}

/** Tells a bead from another that has its id. */
export function identityOf(bead: BeadDetail): string {
  return digest(JSON.stringify([bead.createdAt, bead.title, bead.description]));
}

function instructions(bead: BeadDetail): string[] {
  const comments = bead.comments.filter(({ author }) => author !== ATARI).map(showComment);
  // A comment may repeat an earlier one, and is news all the same.
  const counted = comments.map((text, index) => text + '\n'.repeat(index - comments.indexOf(text)));
  return [[`# ${bead.title}`, ...sections(bead)].join('\n\n'), ...counted];
}

function sections({ description, design, acceptanceCriteria, notes }: BeadDetail): string[] {
  const texts = { Description: description, Design: design, 'Acceptance criteria': acceptanceCriteria, Notes: notes };
  return Object.entries(texts).flatMap(([heading, text]) => (text ? `## ${heading}\n${text}` : []));
}

function showComment({ author, text }: BeadDetail['comments'][number]): string {
  return `## Comment by ${author || 'someone'}\n${text}`;
}

function digest(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 16);
}
