// A stand-in for GitHub Enterprise on loopback. A request or a reply that GitHub's description forbids fails the test.
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Project } from '../support/project.ts';
import { makeRepository } from './github-repository.ts';
import { loadDescription } from './openapi.ts';
import { restPeople } from './server.ts';

/** It strikes the next request that matches. `lost` carries the request out, and then drops the connection. */
export interface Fault {
  on: RegExp;
  effect: 'lost' | { status: number; headers?: object };
}

const tokenOf = (who: string) => `dummy-forge-token-of-${who}`;

export async function startGitHub() {
  const description = loadDescription();
  const repositories = new Map<string, ReturnType<typeof makeRepository>>();
  const violations: string[] = [];
  const faults: Fault[] = [];
  /** `counted` leaves out what is answered with 304, as GitHub's rate limit does. */
  const requests = { polls: 0, counted: 0 };
  let newest = '';

  function answer(method: string, address: URL, who: string, body): [number, any, object?] {
    const { pathname, searchParams } = address;
    if (pathname === '/log') return [200, 'The end of the job log', { 'content-type': 'text/plain' }];
    if (pathname === '/api/graphql')
      return [200, { data: repositories.get(body.variables.repo ?? newest)!.graphql(body) }];
    if (pathname === '/api/v3/user')
      return [200, description.reply('GET /user', 200, { login: who, user_view_type: 'public' })];
    const [, name, path] = /^\/api\/v3\/repos\/sam\/(\w+)(.*)/.exec(pathname) ?? [];
    const repository = repositories.get(name)!;
    for (const [key, handle] of Object.entries(repository.routes)) {
      const match = new RegExp(`^${key.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`).exec(`${method} ${path}`);
      if (match === null) continue;
      const route = key.replace(' ', ' /repos/{owner}/{repo}');
      description.checkRequest(route, searchParams, body);
      const named = Object.fromEntries(Object.entries(match.groups ?? {}).map(([k, v]) => [k, decodeURIComponent(v)]));
      const item = repository.items[Number(named.issue_number ?? named.pull_number) - 1];
      const query = Object.fromEntries(searchParams);
      const [status, data, show = (each) => each] = handle({ ...named, item, who, body, query });
      if (!Array.isArray(data))
        return [status, description.reply(route, status, data), status === 302 ? { location: `${url}/log` } : {}];
      const [size, page] = [Number(query.per_page ?? 30), Number(query.page ?? 1)];
      searchParams.set('page', String(page + 1));
      const link = data.length > size * page ? { link: `<${address}>; rel="next"` } : {};
      return [status, description.reply(route, status, data.slice(size * (page - 1), size * page).map(show)), link];
    }
    throw new Error(`The stand-in has no ${method} ${pathname}`);
  }

  const serve = async (request, response) => {
    const { method = '', headers } = request;
    const sent = await text(request);
    const send = (status: number, data, more = {}) => {
      const body = typeof data === 'string' ? data : JSON.stringify(data ?? {});
      const etag = `"${hash('sha1', body)}"`;
      const isSame = status === 200 && headers['if-none-match'] === etag;
      requests.polls += Number(request.url!.includes('since='));
      requests.counted += Number(!isSame);
      const date = new Date().toUTCString();
      response.writeHead(isSame ? 304 : status, { 'content-type': 'application/json', etag, date, ...more });
      response.end(isSame ? undefined : body);
    };
    const who = ['sam', 'bot', 'eve'].find((name) => headers.authorization === `token ${tokenOf(name)}`);
    if (who === undefined) return send(401, { message: 'Bad credentials' });
    const index = faults.findIndex(({ on }) => on.test(`${method} ${request.url}`));
    const effect = index < 0 ? undefined : faults.splice(index, 1)[0].effect;
    if (typeof effect === 'object') return send(effect.status, { message: 'A fault' }, effect.headers);
    try {
      const reply = answer(method, new URL(request.url!, url), who, sent ? JSON.parse(sent) : undefined);
      if (effect === 'lost') response.destroy();
      else send(...reply);
    } catch (error) {
      violations.push(String(error));
      send(400, { message: String(error) });
    }
  };
  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as any).port}`;

  return {
    faults,
    requests,
    async host(project: Project) {
      const name = (newest = `r${repositories.size + 1}`);
      const folder = `${project.top}/forge.git`;
      project.git('clone', '-q', '--bare', '.', folder);
      project.git('remote', 'add', 'origin', `${url}/sam/${name}.git`);
      project.git('config', `url.${folder}.insteadOf`, `${url}/sam/${name}.git`);
      project.env.GH_TOKEN = tokenOf('bot');
      const repository = makeRepository(`${url}/sam/${name}`, folder, project.env);
      repositories.set(name, repository);
      const call = async (who, method, path, body?) =>
        answer(method, new URL(`${url}/api/v3/repos/sam/${name}${path}`), who, body)[1];
      return {
        ...restPeople(call),
        repository,
        settings: { kind: 'github' },
        pushUrl: folder,
        token: tokenOf('bot'),
        useOutsider: () => ({ GH_TOKEN: tokenOf('eve') }),
        protect: async () => (repository.state.protected = true),
        review: (who, number, approves, body) =>
          call(who, 'POST', `/pulls/${number}/reviews`, { event: approves ? 'APPROVE' : 'REQUEST_CHANGES', body }),
        merge: (number, style) => call('sam', 'PUT', `/pulls/${number}/merge`, { merge_method: style }),
      };
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
      if (violations.length > 0) throw new Error(violations.join('\n'));
    },
  };
}
