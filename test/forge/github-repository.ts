// The state and the behaviour of one repository on the stand-in for GitHub. Its git data is a real bare repository.
import { execFileSync } from 'node:child_process';

const now = () => new Date().toISOString().replace(/\.\d+/, '');
const NOT_FOUND = [404, { message: 'Not Found' }];

/** A handler gives a status and a body. Its route is under /repos/{owner}/{repo}. */
export function makeRepository(url: string, folder: string, env: Record<string, string>) {
  const git = (...args: string[]) =>
    execFileSync('git', ['-C', folder, '-c', 'user.name=Forge', '-c', 'user.email=f@example.invalid', ...args], {
      env,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  const items: any[] = [];
  const labels: any[] = [];
  const statuses = new Map<string, any[]>();
  const runs = new Map<string, any[]>();
  const state = { protected: false };
  const merges = new Map<string, string | undefined>();
  let ids = 1000;

  const add = (who: string, fields: object) => {
    const number = items.length + 1;
    const lists = { labels: [], assignees: [], notes: [], events: [], blockers: [], reviews: [] };
    const times = { created_at: now(), updated_at: now(), closed_at: null, editedAt: null };
    items.push({ id: ++ids, number, state: 'open', user: { login: who }, ...lists, ...times, ...fields });
    return items.at(-1);
  };
  const touch = (item, fields = {}) => Object.assign(item, fields, { updated_at: now() });
  const setState = (item, to: string) => touch(item, { state: to, closed_at: to === 'closed' ? now() : null });
  const label = (item, who: string, names: string[] = []) => {
    for (const name of names.filter((each) => !item.labels.some((has) => has.name === each))) {
      item.labels.push({ id: ++ids, name });
      item.events.push({ event: 'labeled', actor: { login: who }, label: { name }, created_at: now() });
    }
    return touch(item);
  };
  const byId = (id) => items.find((item) => item.id === Number(id));
  const common = ({ id, number, title, body, state, user, labels, created_at, updated_at, closed_at }) =>
    ({ id, number, title, body, state, user, labels, created_at, updated_at, closed_at }) as object;
  const issueOf = (item) => ({
    ...common(item),
    html_url: `${url}/issues/${item.number}`,
    assignees: item.assignees.map((login) => ({ login })),
    comments: item.notes.length,
    pull_request: item.branch && {},
    parent_issue_url: item.parent ? `${url}/issues/${item.parent.number}` : null,
    sub_issues_summary: { total: item.children ?? 0 },
    issue_dependencies_summary: {
      total_blocked_by: item.blockers.length,
      blocked_by: item.blockers.filter(({ state }) => state === 'open').length,
    },
  });
  const mergedTree = (tip: string, head: string) =>
    merges.getOrInsertComputed(tip + head, () => {
      try {
        return git('merge-tree', '--write-tree', tip, head);
      } catch {
        return undefined;
      }
    });
  const pullOf = (item) => {
    const [tip, head] = git('rev-parse', 'main', item.branch).split('\n');
    if (item.state === 'open') item.sha = head;
    const isGreen = statuses.get(head)?.every(({ state }) => state === 'success');
    const isBlocked = state.protected && !(isGreen && item.reviews.some(({ state }) => state === 'APPROVED'));
    return {
      ...common(item),
      html_url: `${url}/pull/${item.number}`,
      node_id: String(item.id),
      draft: item.draft,
      head: { ref: item.branch, sha: item.sha, repo: { id: 1 } },
      base: { ref: 'main', sha: tip, repo: { id: 1 } },
      merged_at: item.merged_at ?? null,
      merge_commit_sha: item.commit ?? null,
      mergeable: mergedTree(tip, item.sha) !== undefined,
      mergeable_state: isBlocked ? 'blocked' : 'clean',
    };
  };
  const setParent = (child, parent) => {
    if (child.parent) child.parent.children--;
    if (parent) parent.children = (parent.children ?? 0) + 1;
    return issueOf(touch(child, { parent }));
  };

  const I = '/issues/{issue_number}';
  const P = '/pulls/{pull_number}';
  const routes: Record<string, (request: any) => any[]> = {
    'GET ': ({ who }) => [200, { private: false, has_issues: true, permissions: { push: who !== 'eve' } }],
    'GET /collaborators/{username}/permission': ({ username }) => [
      200,
      { permission: { sam: 'admin', bot: 'write' }[username] ?? 'read' },
    ],
    'GET /labels': () => [200, labels],
    'POST /labels': ({ body }) => [201, labels[labels.push({ id: ++ids, ...body }) - 1]],
    'GET /issues': ({ query: { labels: wanted, since } }) => [
      200,
      items.filter(
        (item) =>
          (!wanted || item.labels.some(({ name }) => name === wanted)) &&
          (!since || Date.parse(item.updated_at) >= Date.parse(since)),
      ),
      issueOf,
    ],
    'POST /issues': ({ who, body: { labels, ...fields } }) => [201, issueOf(label(add(who, fields), who, labels))],
    [`GET ${I}`]: ({ item }) => (item ? [200, issueOf(item)] : NOT_FOUND),
    [`PATCH ${I}`]: ({ item, who, body }) => {
      if (body.body !== undefined) item.editedAt = now();
      if (body.title) item.events.push({ event: 'renamed', actor: { login: who }, created_at: now() });
      if (body.state) setState(item, body.state);
      return [200, issueOf(touch(item, body))];
    },
    [`POST ${I}/labels`]: ({ item, who, body }) => [200, label(item, who, body.labels).labels],
    [`DELETE ${I}/labels/{name}`]: ({ item, name }) => [
      200,
      touch(item, { labels: item.labels.filter((each) => each.name !== name) }).labels,
    ],
    [`GET ${I}/events`]: ({ item }) => [200, item.events],
    [`GET ${I}/comments`]: ({ item }) => [200, item.notes],
    [`POST ${I}/comments`]: ({ item, who, body }) => {
      touch(item).notes.push({ id: ++ids, user: { login: who }, created_at: now(), ...body });
      return [201, item.notes.at(-1)];
    },
    [`GET ${I}/dependencies/blocked_by`]: ({ item }) => [200, item.blockers, issueOf],
    [`POST ${I}/dependencies/blocked_by`]: ({ item, body }) => [
      201,
      issueOf(touch(item, { blockers: [...item.blockers, byId(body.issue_id)] })),
    ],
    [`DELETE ${I}/dependencies/blocked_by/{issue_id}`]: ({ item, issue_id }) => [
      200,
      issueOf(touch(item, { blockers: item.blockers.filter((each) => each !== byId(issue_id)) })),
    ],
    [`POST ${I}/sub_issues`]: ({ item, body }) => [201, setParent(byId(body.sub_issue_id), item)],
    [`DELETE ${I}/sub_issue`]: ({ body }) => [200, setParent(byId(body.sub_issue_id), undefined)],
    'GET /pulls': ({ query: { head } }) => [
      200,
      items.filter(({ branch }) => branch && (!head || head === `sam:${branch}`)),
      pullOf,
    ],
    'POST /pulls': ({ who, body: { head, ...fields } }) =>
      items.some(({ branch, state }) => branch === head && state === 'open')
        ? [422, { message: 'A pull request already exists' }]
        : [201, pullOf(add(who, { ...fields, branch: head }))],
    [`GET ${P}`]: ({ item }) => [200, pullOf(item)],
    [`PATCH ${P}`]: ({ item, body }) => [200, pullOf(touch(body.state ? setState(item, body.state) : item, body))],
    [`GET ${P}/reviews`]: ({ item }) => [200, item.reviews],
    [`POST ${P}/reviews`]: ({ item, who, body: { event, body } }) => {
      const verdict = event === 'APPROVE' ? 'APPROVED' : 'CHANGES_REQUESTED';
      item.reviews.push({ id: ++ids, user: { login: who }, state: verdict, body });
      return [200, item.reviews.at(-1)];
    },
    [`GET ${P}/reviews/{review_id}/comments`]: () => [200, []],
    // As for an administrator, the rules do not stop it.
    [`PUT ${P}/merge`]: ({ item, body }) => {
      const { head, base, draft } = pullOf(item);
      const tree = mergedTree(base.sha, head.sha);
      if (tree === undefined || draft) return [405, { message: 'Not mergeable' }];
      if (body.sha && body.sha !== head.sha) return [409, { message: 'Head branch was modified' }];
      const isRebase = body.merge_method === 'rebase';
      const message = isRebase ? git('show', '-s', '--format=%B', head.sha) : `${item.title} (#${item.number})`;
      const isAhead = isRebase && git('rev-parse', `${head.sha}^`) === base.sha;
      const sha = isAhead ? head.sha : git('commit-tree', '-p', base.sha, '-m', message, tree);
      git('update-ref', 'refs/heads/main', sha);
      touch(setState(item, 'closed'), { merged_at: now(), commit: sha });
      for (const [, number] of item.body.matchAll(/\b(?:closes|fixes) #(\d+)/gi)) setState(items[number - 1], 'closed');
      return [200, { sha, merged: true }];
    },
    'POST /statuses/{sha}': ({ sha, body }) => [201, statuses.set(sha, [body]).get(sha)![0]],
    'GET /commits/{ref}/status': ({ ref }) => [200, { statuses: statuses.get(ref) ?? [] }],
    'GET /commits/{ref}/check-runs': ({ ref }) => [200, { check_runs: runs.get(ref) ?? [] }],
    'GET /actions/jobs/{job_id}/logs': () => [302, {}],
  };

  /** GraphQL is not in the description, so these answers are not checked. */
  const graphql = ({ query, variables }) => {
    if (query.includes('lastEditedAt'))
      return { repository: { issue: { lastEditedAt: items[variables.number - 1].editedAt } } };
    const item = byId(variables.id);
    return item && touch(item, { draft: false }) && { markPullRequestReadyForReview: {} };
  };
  return { routes, graphql, items, runs, state, add, label, git };
}
