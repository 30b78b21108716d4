import * as z from 'zod';
import { allowing } from './error.ts';
import { Forge, type NewPullRequest } from './forge.ts';
import { Issue, type Labelling, PullRequest, time, user } from './records.ts';

const TimelineEntry = z.object({
  type: z.string(),
  user,
  body: z.string(),
  created_at: time,
  label: z.object({ name: z.string() }).nullish(),
});

/** Gitea knows a draft by its title. */
const DRAFT = 'WIP: ';
const PAGE_SIZE = 50;

export class Gitea extends Forge {
  /** The branch of each pull request, as Gitea cannot list those of one branch. */
  readonly #branches = new Map<number, string>();
  #pullsReadAt = 0;

  async labellings(number: number): Promise<Labelling[]> {
    const entries = await this.#pages(`/issues/${number}/timeline`, TimelineEntry);
    // The body of an entry is empty when the label was taken off.
    return entries.flatMap(({ type, body, label, user: by, created_at: at }) =>
      type === 'label' && body === '1' && label ? { label: label.name, by, at } : [],
    );
  }

  /** Its API does not tell an edit from any other change. */
  async editedAt({ updated_at }: Issue): Promise<number> {
    return updated_at;
  }

  async blockers({ number }: Issue): Promise<Issue[]> {
    // A repository may have dependencies turned off.
    return (await this.#pages(`/issues/${number}/dependencies`, Issue).catch(allowing(404))) ?? [];
  }

  async setBlocker(issue: Issue, blocker: Issue, blocks: boolean): Promise<void> {
    const { owner, repo } = this.address;
    const path = `/issues/${issue.number}/dependencies`;
    const body = { owner, repo, index: blocker.number };
    // A repeated write is answered with 500, so only the result can tell.
    await this.api.write(blocks ? 'POST' : 'DELETE', path, body).catch(async (error: unknown) => {
      if ((await this.blockers(issue)).some(({ id }) => id === blocker.id) !== blocks) throw error;
    });
  }

  markReady({ number, title }: PullRequest): Promise<void> {
    return this.editPull(number, { title: title.replace(DRAFT, '') });
  }

  async merge({ number, head }: PullRequest): Promise<void> {
    const { default_merge_style: style = 'merge' } = await this.facts();
    await this.api
      .write('POST', `/pulls/${number}/merge`, { Do: style, head_commit_id: head.sha })
      .catch(allowing(405, 409));
  }

  /** Only an administrator may ask for another user's rights. Anybody may ask who can be assigned. */
  protected override async canWrite(login: string): Promise<boolean> {
    const answer = await super.canWrite(login).catch(allowing(403));
    return answer ?? (await this.api.get('/assignees', z.array(user))).includes(login);
  }

  protected async pullsOf(branch: string): Promise<PullRequest[]> {
    const since = this.#pullsReadAt;
    let newest = since;
    await this.#pages('/pulls?state=all&sort=recentupdate', PullRequest, (page) => {
      for (const { number, head, updated_at } of page) {
        // Once a branch is deleted, only the label has its name.
        this.#branches.set(number, head.label || head.ref);
        newest = Math.max(newest, updated_at);
      }
      return page.every(({ updated_at }) => updated_at >= since);
    });
    this.#pullsReadAt = newest;
    const numbers = [...this.#branches].flatMap(([number, name]) => (name === branch ? number : []));
    return Promise.all(numbers.map((number) => this.pull(number)));
  }

  protected pullFields({ draft, title, ...fields }: NewPullRequest): object {
    return { ...fields, title: draft ? DRAFT + title : title };
  }

  /** For lists that give no link to their next page, or that need not be read to the end. */
  async #pages<T>(path: string, item: z.ZodType<T>, goesOn: (page: T[]) => boolean = () => true): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1; ; page++) {
      const query = `${path.includes('?') ? '&' : '?'}limit=${PAGE_SIZE}&page=${page}`;
      const found = (await this.api.get(path + query, z.array(item).nullable())) ?? [];
      items.push(...found);
      // The timeline leaves entries out of a page after it has counted them.
      if (!goesOn(found) || found.length === 0) return items;
    }
  }
}
