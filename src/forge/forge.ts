import * as z from 'zod';
import type { ForgeAddress } from './address.ts';
import { ForgeApi } from './api.ts';
import { allowing } from './error.ts';
import {
  type CommitCheck,
  CommitStatus,
  Issue,
  IssueComment,
  Label,
  type Labelling,
  PullRequest,
  PullReview,
  RepositoryFacts,
  ReviewComment,
} from './records.ts';

export interface NewPullRequest {
  head: string;
  base: string;
  title: string;
  body: string;
  draft: boolean;
}

const TRUST_LASTS_MS = 5 * 60_000;
const Permission = z.object({ permission: z.string() });

/** One repository on a forge. This is what GitHub and Gitea have in common, and each adds the rest. */
export abstract class Forge {
  readonly address: ForgeAddress;
  readonly api: ForgeApi;
  readonly #token: string;
  readonly #trust = new Map<string, { until: number; trusted: Promise<boolean> }>();
  #self: string | undefined;

  constructor(address: ForgeAddress, token: string, timeoutMs: number) {
    this.address = address;
    this.api = new ForgeApi(address, token, timeoutMs);
    this.#token = token;
  }

  /** The token as it is, and as git sends it. */
  secrets(): { GH_TOKEN: string; BASIC_AUTH: string } {
    return { GH_TOKEN: this.#token, BASIC_AUTH: Buffer.from(`x-access-token:${this.#token}`).toString('base64') };
  }

  get url(): string {
    const { site, owner, repo } = this.address;
    return `${site}/${owner}/${repo}`;
  }

  facts(): Promise<RepositoryFacts> {
    return this.api.get('', RepositoryFacts);
  }

  /** Whose token it is. */
  async self(): Promise<string> {
    return (this.#self ??= await this.askSelf());
  }

  /** Whether a user has write access, or is ourselves. */
  async trusts(login: string): Promise<boolean> {
    if (login === '' || login === (await this.self())) return login !== '';
    const known = this.#trust.get(login);
    if (known !== undefined && known.until > Date.now()) return known.trusted;
    const trusted = this.canWrite(login);
    this.#trust.set(login, { until: Date.now() + TRUST_LASTS_MS, trusted });
    trusted.catch(() => this.#trust.delete(login));
    return trusted;
  }

  /** Leaves out what outsiders wrote. */
  async onlyTrusted<T extends { user: string }>(texts: T[]): Promise<T[]> {
    const kept: T[] = [];
    for (const text of texts) if (await this.trusts(text.user)) kept.push(text);
    return kept;
  }

  /** Open and closed ones. On GitHub, pull requests are among them. */
  issues(filter: { labels: string } | { since: string }): Promise<Issue[]> {
    const only: Record<string, string> = this.address.kind === 'gitea' ? { type: 'issues' } : {};
    return this.api.list('/issues', Issue, { state: 'all', ...only, ...filter });
  }

  issue(number: number): Promise<Issue | undefined> {
    return this.api.get(`/issues/${number}`, Issue).catch(allowing(404, 410));
  }

  /** Whether it is in this repository, which a blocker or a moved issue need not be. */
  owns({ html_url }: Issue): boolean {
    const { owner, repo } = this.address;
    return html_url.toLowerCase().includes(`/${owner}/${repo}/`.toLowerCase());
  }

  /** The body must be unlike any other, as it tells whether the issue was made. */
  async createIssue(title: string, body: string, labels: string[]): Promise<Issue> {
    const fields = { title, body, labels: await this.labelKeys(labels) };
    const since = new Date(this.api.time - 60_000).toISOString();
    return this.api.create('/issues', fields, Issue, async () =>
      (await this.issues({ since })).find((issue) => issue.body === body),
    );
  }

  async editIssue(number: number, fields: object): Promise<void> {
    await this.api.write('PATCH', `/issues/${number}`, fields);
  }

  async addLabels(number: number, names: string[]): Promise<void> {
    await this.api.write('POST', `/issues/${number}/labels`, { labels: await this.labelKeys(names) });
  }

  async removeLabel(number: number, { id, name }: Label): Promise<void> {
    const key = this.address.kind === 'gitea' ? id : encodeURIComponent(name);
    await this.api.write('DELETE', `/issues/${number}/labels/${key}`).catch(allowing(404));
  }

  /** Those by trusted people. */
  async comments(number: number): Promise<IssueComment[]> {
    return this.onlyTrusted(await this.api.list(`/issues/${number}/comments`, IssueComment));
  }

  /** The body must be unlike any other. */
  async comment(number: number, body: string): Promise<void> {
    await this.api.create(`/issues/${number}/comments`, { body }, IssueComment, async () =>
      (await this.comments(number)).find((comment) => comment.body === body),
    );
  }

  pull(number: number): Promise<PullRequest> {
    return this.api.get(`/pulls/${number}`, PullRequest);
  }

  /** The open pull request of a branch of ours, or else its newest. A fork's or an outsider's is none of ours. */
  async findPull(branch: string, base: string): Promise<PullRequest | undefined> {
    const fits = (pull: PullRequest): boolean => pull.head.repo?.id === pull.base.repo?.id && pull.base.ref === base;
    const ours = await this.onlyTrusted((await this.pullsOf(branch)).filter(fits));
    ours.sort((a, b) => b.number - a.number);
    return ours.find(({ state }) => state === 'open') ?? ours[0];
  }

  createPull(pull: NewPullRequest): Promise<PullRequest> {
    return this.api.create('/pulls', this.pullFields(pull), PullRequest, async () => {
      const found = await this.findPull(pull.head, pull.base);
      return found?.state === 'open' ? found : undefined;
    });
  }

  async editPull(number: number, fields: { body?: string; title?: string }): Promise<void> {
    await this.api.write('PATCH', `/pulls/${number}`, fields);
  }

  /** The requests for changes by trusted people that they have not taken back. */
  async changeRequests(number: number): Promise<PullReview[]> {
    const reviews = await this.api.list(`/pulls/${number}/reviews`, PullReview);
    const isOverruled = ({ id, user }: PullReview): boolean =>
      reviews.some((later) => later.id > id && later.user === user && later.state === 'APPROVED');
    return this.onlyTrusted(
      reviews.filter((review) => review.state === 'CHANGES_REQUESTED' && !review.dismissed && !isOverruled(review)),
    );
  }

  async reviewComments(number: number, review: number): Promise<ReviewComment[]> {
    return this.onlyTrusted(await this.api.list(`/pulls/${number}/reviews/${review}/comments`, ReviewComment));
  }

  checks(commit: string): Promise<CommitCheck[]> {
    return this.api.list(`/commits/${commit}/status`, CommitStatus, {}, 'statuses');
  }

  /** Empty where the log has expired, or the token may not read it. */
  async jobLog(job: number): Promise<string> {
    return (await this.api.get(`/actions/jobs/${job}/logs`, z.string().catch('')).catch(allowing(403, 404, 410))) ?? '';
  }

  protected async askSelf(): Promise<string> {
    return (await this.api.get('user', z.object({ login: z.string() }))).login;
  }

  protected async canWrite(login: string): Promise<boolean> {
    const path = `/collaborators/${encodeURIComponent(login)}/permission`;
    const answer = await this.api.get(path, Permission).catch(allowing(404));
    return ['write', 'admin', 'owner'].includes(answer?.permission ?? '');
  }

  /** Makes the labels that are missing, as Gitea would drop them without a word. */
  protected async labelKeys(names: string[]): Promise<(string | number)[]> {
    const known = await this.api.list('/labels', Label);
    const keys: (string | number)[] = [];
    for (const name of names) {
      const isIt = (label: Label): boolean => label.name.toLowerCase() === name.toLowerCase();
      const find = async (): Promise<Label | undefined> => (await this.api.list('/labels', Label)).find(isIt);
      const label = known.find(isIt) ?? (await this.api.create('/labels', { name, color: 'ededed' }, Label, find));
      keys.push(this.address.kind === 'gitea' ? label.id : label.name);
    }
    return keys;
  }

  /** Each time that a label was put on the issue, oldest first. */
  abstract labellings(number: number): Promise<Labelling[]>;
  /** The latest time at which its title or body may have been changed. */
  abstract editedAt(issue: Issue): Promise<number>;
  abstract blockers(issue: Issue): Promise<Issue[]>;
  abstract setBlocker(issue: Issue, blocker: Issue, blocks: boolean): Promise<void>;
  /** Absent on a forge without sub-issues. */
  setParent?(issue: Issue, parent: Issue, isChild: boolean): Promise<void>;
  abstract markReady(pull: PullRequest): Promise<void>;
  /** Merges exactly the head that `pull` shows, if the repository's rules allow it now. */
  abstract merge(pull: PullRequest, options: { keepCommits: boolean }): Promise<void>;
  protected abstract pullsOf(branch: string): Promise<PullRequest[]>;
  protected abstract pullFields(pull: NewPullRequest): object;
}
