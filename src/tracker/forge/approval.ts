// An outsider's issue counts as it stood when somebody with write access labelled it.
import { hash } from 'node:crypto';
import type { Forge } from '../../forge/forge.ts';
import type { Issue } from '../../forge/records.ts';
import { splitNote } from '../../forge/text.ts';
import { CommentNote } from './fields.ts';

export interface IssueTrust {
  /** `labelled` is an approval that no comment of ours has recorded yet. */
  kind: 'author' | 'recorded' | 'labelled' | 'none';
  /** The body, without what its approver could not see. */
  body: string;
}

export async function judgeIssue(forge: Forge, issue: Issue, label: string): Promise<IssueTrust> {
  if (await forge.trusts(issue.user)) return { kind: 'author', body: issue.body };
  const visible = issue.body.replace(/<!--[^]*?(-->|$)/g, '');
  const digest = digestOf(issue);
  const comments = issue.comments === 0 ? [] : await forge.comments(issue.number);
  const recorded = comments
    .map(({ body }) => splitNote(body, CommentNote).note?.approved)
    .findLast((approved) => approved !== undefined);
  if (recorded?.digest === digest) return { kind: 'recorded', body: recorded.ours ? issue.body : visible };
  const labelling = (await forge.labellings(issue.number)).findLast(
    (each) => each.label.toLowerCase() === label.toLowerCase(),
  );
  const stands = labelling && (await forge.trusts(labelling.by)) && (await forge.editedAt(issue)) <= labelling.at;
  return stands ? { kind: 'labelled', body: visible } : { kind: 'none', body: '' };
}

export function digestOf({ title, body }: Pick<Issue, 'title' | 'body'>): string {
  return hash('sha256', JSON.stringify([title, body]));
}
