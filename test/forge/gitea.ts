// A real Gitea on loopback, with an environment built from nothing.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from '../support/needs.ts';
import { type Project, until } from '../support/project.ts';
import { type ForgeServer, restPeople } from './server.ts';

const program = process.env.ATARI_TEST_GITEA ?? findProgram('gitea');
/** A test may point TMPDIR at a folder that goes when it ends. */
const TEMPORARY = tmpdir();
export const hasGitea = program !== undefined;

export async function startGitea(): Promise<ForgeServer> {
  const home = mkdtempSync(join(TEMPORARY, 'atari-gitea-'));
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as any;
  await once(probe.close(), 'close');
  const url = `http://127.0.0.1:${port}`;
  const { username } = userInfo();
  const settings = [
    `RUN_USER = ${username}\nI_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\nWORK_PATH = ${home}`,
    `[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = ${url}/\nDISABLE_SSH = true\nOFFLINE_MODE = true`,
    '[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000',
    '[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n[log]\nLEVEL = Error',
    '[cron]\nENABLED = false\n[cron.update_checker]\nENABLED = false\n[actions]\nENABLED = false',
  ];
  writeFileSync(join(home, 'app.ini'), settings.join('\n'));
  const options = { cwd: home, env: { HOME: home, USER: username, PATH: '/usr/bin:/bin' } };
  const gitea = (args: string) =>
    promisify(execFile)(program!, ['-c', join(home, 'app.ini'), ...args.split(' ')], options);
  await gitea('migrate');
  await gitea('admin user create --admin --username sam --password dummy-password --email sam@example.invalid');
  const server = spawn(program!, ['-c', join(home, 'app.ini'), 'web'], { ...options, stdio: 'ignore' });
  await until(() => fetch(`${url}/api/v1/version`).catch(() => undefined));

  const tokens: Record<string, string> = {};
  const send = async (who: string, method: string, path: string, body?: object) => {
    const authorization = tokens[who] ? `token ${tokens[who]}` : `Basic ${btoa(`${who}:dummy-password`)}`;
    const headers = { authorization, 'content-type': 'application/json' };
    const reply = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
    return text && JSON.parse(text);
  };
  for (const username of ['sam', 'bot', 'eve']) {
    const account = { username, email: `${username}@example.invalid`, password: 'dummy-password' };
    if (username !== 'sam') await send('sam', 'POST', '/admin/users', { ...account, must_change_password: false });
    tokens[username] = (await send(username, 'POST', `/users/${username}/tokens`, { name: 't', scopes: ['all'] })).sha1;
  }

  let count = 0;
  return {
    async host(project: Project) {
      const name = `r${++count}`;
      const call = (who, method, path, body?) => send(who, method, `/repos/sam/${name}${path}`, body);
      await send('sam', 'POST', '/user/repos', { name, default_branch: 'main' });
      await call('sam', 'PUT', '/collaborators/bot', { permission: 'write' });
      await call('sam', 'POST', '/labels', { name: 'atari', color: 'ededed' });
      const pushUrl = `${url.replace('//', `//sam:${tokens.sam}@`)}/sam/${name}.git`;
      project.git('remote', 'add', 'origin', `${url}/sam/${name}.git`);
      project.git('push', '-q', pushUrl, 'main');
      project.env.GITEA_TOKEN = tokens.bot;
      await until(async () => !(await call('sam', 'GET', '')).empty);
      return {
        ...restPeople(call),
        settings: {},
        pushUrl,
        token: tokens.bot,
        useOutsider: () => ({ GITEA_TOKEN: tokens.eve }),
        protect: () =>
          call('sam', 'POST', '/branch_protections', {
            rule_name: 'main',
            enable_status_check: true,
            status_check_contexts: ['ci'],
            required_approvals: 1,
          }),
        review: (who, number, approves, body) =>
          call(who, 'POST', `/pulls/${number}/reviews`, { event: approves ? 'APPROVED' : 'REQUEST_CHANGES', body }),
        // It refuses while it is still checking the pull request.
        merge: (number, style) =>
          until(() =>
            call('sam', 'POST', `/pulls/${number}/merge`, { Do: style }).then(
              () => true,
              (error) => (/: 405/.test(error.message) ? false : Promise.reject(error)),
            ),
          ),
      };
    },
    async close() {
      server.kill('SIGKILL');
      await once(server, 'exit');
      rmSync(home, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
