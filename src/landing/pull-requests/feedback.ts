// What a pull request's checks and reviews ask of its agent.
import type { Forge } from '../../forge/forge.ts';
import type { CommitCheck, PullRequest, PullReview } from '../../forge/records.ts';
import { clip, clipStart, plainText } from '../../support/text.ts';
import type { NeedsRepair } from '../lander.ts';
import { listOf, sendBack } from '../refusals.ts';

const SHOWN_CHECKS = 4;
const LOG_LIMIT = 6000;
const REVIEW_LIMIT = 40_000;

export async function checksFailed(forge: Forge, pull: PullRequest, failed: CommitCheck[]): Promise<NeedsRepair> {
  const reports = failed.slice(0, SHOWN_CHECKS).map(async ({ name, detail, job }) => {
    const log = job === undefined ? '' : await forge.jobLog(job);
    return plainText(`## ${name}\n${clip(detail, LOG_LIMIT)}\n${clipStart(log, LOG_LIMIT)}`).trim();
  });
  const Names = listOf(failed.map(({ name }) => name));
  const Output = (await Promise.all(reports)).join('\n\n');
  return sendBack('check-failed', { Names, Output }, `These checks fail on ${pull.html_url}: ${Names}.`);
}

export async function changesRequested(forge: Forge, pull: PullRequest, reviews: PullReview[]): Promise<NeedsRepair> {
  const texts = reviews.map(async ({ id, user, body }) => {
    const remarks = (await forge.reviewComments(pull.number, id)).map(
      ({ path, diff_hunk, body: remark }) => `### On ${path}\n${clipStart(diff_hunk, 600)}\n\n${remark}`,
    );
    return [`## Review by ${user}\n${body}`, ...remarks].join('\n\n');
  });
  const Reviews = clip(plainText((await Promise.all(texts)).join('\n\n')), REVIEW_LIMIT);
  return sendBack('changes-requested', { Reviews }, `Changes are requested on ${pull.html_url}.\n${Reviews}`);
}
