// What atari reads of the forges' replies. The two agree on most fields.
import * as z from 'zod';

const text = z
  .string()
  .nullish()
  .transform((value) => value?.replaceAll('\r\n', '\n') ?? '');
export const time = z.string().transform(Date.parse);
/** The login, which is empty for a deleted account. */
export const user = z
  .object({ login: z.string() })
  .nullish()
  .transform((value) => value?.login ?? '');

export const Label = z.object({ id: z.number(), name: z.string() });
export type Label = z.infer<typeof Label>;

export const Issue = z.object({
  id: z.number(),
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  body: text,
  state: z.string(),
  user,
  labels: z.array(Label),
  assignees: z.array(user).nullish(),
  comments: z.number(),
  created_at: time,
  updated_at: time,
  closed_at: time.nullish(),
  pull_request: z.object({}).nullish(),
  parent_issue_url: z.string().nullish(),
  sub_issues_summary: z.object({ total: z.number() }).nullish(),
  issue_dependencies_summary: z.object({ blocked_by: z.number(), total_blocked_by: z.number() }).nullish(),
});
export type Issue = z.infer<typeof Issue>;

export const IssueComment = z.object({ id: z.number(), user, body: text, created_at: time });
export type IssueComment = z.infer<typeof IssueComment>;

export interface Labelling {
  label: string;
  by: string;
  at: number;
}

const side = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullish() });

export const PullRequest = z.object({
  number: z.number(),
  node_id: z.string().optional(),
  html_url: z.string(),
  title: z.string(),
  body: text,
  state: z.string(),
  user,
  draft: z.boolean().optional(),
  head: side.extend({ label: text }),
  base: side,
  closed_at: time.nullish(),
  updated_at: time,
  merged_at: time.nullish(),
  merge_commit_sha: z.string().nullish(),
  mergeable: z.boolean().nullish(),
  mergeable_state: z.string().optional(),
});
export type PullRequest = z.infer<typeof PullRequest>;

export const PullReview = z.object({
  id: z.number(),
  user,
  body: text,
  state: z.string().transform((state) => (state === 'REQUEST_CHANGES' ? 'CHANGES_REQUESTED' : state)),
  dismissed: z.boolean().optional(),
});
export type PullReview = z.infer<typeof PullReview>;

export const ReviewComment = z.object({ user, body: text, path: text, diff_hunk: text });
export type ReviewComment = z.infer<typeof ReviewComment>;

export const CommitStatus = z
  .object({ context: text, description: text, state: z.string().optional(), status: z.string().optional() })
  .transform(({ context, description, state, status }): CommitCheck => {
    const result = state ?? status;
    const unless = result === 'pending' ? 'pending' : 'passed';
    return {
      name: context,
      state: result === 'failure' || result === 'error' ? 'failed' : unless,
      detail: description,
    };
  });

export interface CommitCheck {
  name: string;
  state: 'passed' | 'failed' | 'pending';
  detail: string;
  /** A job of the forge's own CI, which has a log. */
  job?: number;
}

export const RepositoryFacts = z.object({
  private: z.boolean(),
  archived: z.boolean().optional(),
  has_issues: z.boolean().optional(),
  permissions: z.object({ push: z.boolean() }).optional(),
  allow_squash_merge: z.boolean().optional(),
  allow_merge_commit: z.boolean().optional(),
  default_merge_style: z.string().optional(),
});
export type RepositoryFacts = z.infer<typeof RepositoryFacts>;
