import * as z from 'zod';
import { allowing, ForgeOutage } from './error.ts';
import { Forge, type NewPullRequest } from './forge.ts';
import { type CommitCheck, Issue, type Labelling, PullRequest, time, user } from './records.ts';

const IssueEvent = z.object({
  event: z.string(),
  actor: user,
  created_at: time,
  label: z.object({ name: z.string() }).optional(),
});

const CheckRun = z
  .object({
    id: z.number(),
    name: z.string(),
    conclusion: z.string().nullable(),
    output: z.object({ title: z.string().nullable(), summary: z.string().nullable(), text: z.string().nullable() }),
    app: z.object({ slug: z.string().optional() }).nullable(),
  })
  .transform(({ id, name, conclusion, output, app }): CommitCheck => {
    // A run that was cancelled or needs a person says nothing about the work.
    const unless = ['success', 'neutral', 'skipped'].includes(conclusion ?? '') ? 'passed' : 'pending';
    return {
      name,
      state: conclusion === 'failure' || conclusion === 'timed_out' ? 'failed' : unless,
      detail: Object.values(output).filter(Boolean).join('\n'),
      job: app?.slug === 'github-actions' ? id : undefined,
    };
  });

const LAST_EDIT =
  'query($owner: String!, $repo: String!, $number: Int!) { repository(owner: $owner, name: $repo) { issue(number: $number) { lastEditedAt } } }';
const MARK_READY =
  'mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }';

export class GitHub extends Forge {
  async labellings(number: number): Promise<Labelling[]> {
    return (await this.api.list(`/issues/${number}/events`, IssueEvent)).flatMap(
      ({ event, label, actor, created_at }) =>
        event === 'labeled' && label ? { label: label.name, by: actor, at: created_at } : [],
    );
  }

  async editedAt({ number }: Issue): Promise<number> {
    const { owner, repo } = this.address;
    const answer = z.object({ repository: z.object({ issue: z.object({ lastEditedAt: time.nullable() }) }) });
    const { repository } = await this.#graphql(LAST_EDIT, { owner, repo, number }, answer);
    const events = await this.api.list(`/issues/${number}/events`, IssueEvent);
    const renamed = events.findLast(({ event }) => event === 'renamed');
    return Math.max(repository.issue.lastEditedAt ?? 0, renamed?.created_at ?? 0);
  }

  async blockers({ number, issue_dependencies_summary: summary }: Issue): Promise<Issue[]> {
    return summary?.total_blocked_by ? this.api.list(`/issues/${number}/dependencies/blocked_by`, Issue) : [];
  }

  // A repeated write is refused. The tracker reads the result back, and so tells that from a real refusal.
  async setBlocker({ number }: Issue, { id }: Issue, blocks: boolean): Promise<void> {
    const path = `/issues/${number}/dependencies/blocked_by`;
    if (blocks) await this.api.write('POST', path, { issue_id: id }).catch(allowing(422));
    else await this.api.write('DELETE', `${path}/${id}`).catch(allowing(404));
  }

  override async setParent({ id }: Issue, { number }: Issue, isChild: boolean): Promise<void> {
    const write = isChild
      ? this.api.write('POST', `/issues/${number}/sub_issues`, { sub_issue_id: id, replace_parent: true })
      : this.api.write('DELETE', `/issues/${number}/sub_issue`, { sub_issue_id: id });
    await write.catch(allowing(404, 422));
  }

  override async checks(commit: string): Promise<CommitCheck[]> {
    const runs = await this.api.list(`/commits/${commit}/check-runs`, CheckRun, {}, 'check_runs');
    return [...runs, ...(await super.checks(commit))];
  }

  async markReady({ node_id }: PullRequest): Promise<void> {
    await this.#graphql(MARK_READY, { id: node_id }, z.object({ markPullRequestReadyForReview: z.object({}) }));
  }

  async merge(
    { number, head, mergeable_state }: PullRequest,
    { keepCommits }: { keepCommits: boolean },
  ): Promise<void> {
    // An administrator's token could merge what the rules block.
    if (mergeable_state !== 'clean' && mergeable_state !== 'has_hooks') return;
    const { allow_merge_commit: merge = true, allow_squash_merge: squash = true } = await this.facts();
    const method = merge && (keepCommits || !squash) ? 'merge' : squash ? 'squash' : 'rebase';
    await this.api
      .write('PUT', `/pulls/${number}/merge`, { sha: head.sha, merge_method: method })
      .catch(allowing(405, 409));
  }

  /** The token of an app or a workflow belongs to no user. */
  protected override async askSelf(): Promise<string> {
    const login = await super.askSelf().catch(allowing(403));
    if (login !== undefined) return login;
    const { viewer } = await this.#graphql('query { viewer { login } }', {}, z.object({ viewer: user }));
    return viewer.endsWith('[bot]') ? viewer : `${viewer}[bot]`;
  }

  protected pullsOf(branch: string): Promise<PullRequest[]> {
    return this.api.list('/pulls', PullRequest, { state: 'all', head: `${this.address.owner}:${branch}` });
  }

  protected pullFields(pull: NewPullRequest): object {
    return pull;
  }

  async #graphql<T>(query: string, variables: object, data: z.ZodType<T>): Promise<T> {
    const reply = await this.api.write('POST', 'graphql', { query, variables });
    const parsed = z.object({ data }).safeParse(reply);
    if (parsed.success) return parsed.data.data;
    throw new ForgeOutage(`${this.address.site} did not answer a query: ${JSON.stringify(reply).slice(0, 300)}`);
  }
}
