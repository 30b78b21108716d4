// Which forge a remote belongs to, and the token for it.
import type { Config } from '../config/schema.ts';
import { tryGit } from '../git/git.ts';
import { UsageError } from '../support/errors.ts';
import { type Environment, runProcess } from '../support/process.ts';

export interface ForgeAddress {
  kind: 'github' | 'gitea';
  /** The forge's front page, without a final slash. */
  site: string;
  api: string;
  owner: string;
  repo: string;
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const GITHUB_CLOUD = /^(github\.com|.+\.ghe\.com)$/;
const PROGRAM_TIMEOUT_MS = 15_000;

export async function findAddress(root: string, settings: Config['forge'], env: Environment): Promise<ForgeAddress> {
  const { remote } = settings;
  // `insteadOf` may spell out a short name, or lead to a mirror on disk.
  const spellings = await Promise.all([
    tryGit(root, ['remote', 'get-url', '--', remote]),
    tryGit(root, ['config', '--get', `remote.${remote}.url`]),
  ]);
  if (spellings[0].code !== 0)
    throw new UsageError(`forge.remote: ${root} has no remote ${remote}. Add it with \`git remote add\`.`);
  const url = spellings.map(({ stdout }) => parseRemote(stdout.trim())).find((each) => each !== undefined);
  if (url === undefined)
    throw new UsageError(`forge.remote: ${remote} is not an https or ssh address that ends in OWNER/REPOSITORY.`);
  if (url.protocol === 'ssh:' && url.hostname !== URL.parse(settings.url)?.hostname)
    url.hostname = await resolveSshAlias(url.hostname, env);
  return addressOf(url, settings, env);
}

export function parseRemote(remote: string): URL | undefined {
  const url = URL.parse(remote.includes('://') ? remote : remote.replace(/^([^/:]+):\/?/, 'ssh://$1/'));
  return url && /^(https?|ssh):$/.test(url.protocol) && /\/[^/]+\/[^/]+\/?$/.test(url.pathname) ? url : undefined;
}

export function addressOf(remote: URL, settings: Config['forge'], env: Environment): ForgeAddress {
  const parts = remote.pathname.replace(/(\.git)?\/?$/, '').split('/');
  const [owner = '', repo = ''] = parts.splice(-2);
  const host = remote.hostname.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, '');
  const isWeb = remote.protocol !== 'ssh:' && host !== 'github.com';
  const url = new URL(settings.url || (isWeb ? remote.origin + parts.join('/') : `https://${host}`));
  // A project's settings come with its checkout, and must not be able to send the token elsewhere.
  if (url.hostname !== host)
    throw new UsageError(
      `forge.url is on ${url.hostname}, but the remote ${settings.remote} is on ${host}. The token goes only to the remote's own forge.`,
    );
  if (url.protocol === 'http:' && remote.protocol !== 'http:' && !LOOPBACK.test(host))
    throw new UsageError('forge.url would send the token unencrypted. Use https.');
  const site = url.origin + url.pathname.replace(/(\/api\/v\d)?\/?$/, '');
  const kind = settings.kind === 'auto' ? kindOf(url, env) : settings.kind;
  if (kind === 'gitea') return { kind, site, api: `${site}/api/v1`, owner, repo };
  return { kind, site, api: GITHUB_CLOUD.test(host) ? `https://api.${host}` : `${site}/api/v3`, owner, repo };
}

export async function findToken({ kind, site }: ForgeAddress, env: Environment): Promise<string> {
  const { host } = new URL(site);
  const enterprise = GITHUB_CLOUD.test(host) ? undefined : env.GH_ENTERPRISE_TOKEN;
  const token =
    kind === 'gitea'
      ? env.GITEA_TOKEN
      : enterprise ||
        env.GH_TOKEN ||
        env.GITHUB_TOKEN ||
        (await outputOf('gh', ['auth', 'token', '--hostname', host], env));
  if (token !== undefined && /^[!-~]+$/.test(token.trim())) return token.trim();
  const fix = kind === 'gitea' ? 'Set GITEA_TOKEN.' : 'Set GH_TOKEN, or run `gh auth login`.';
  throw new UsageError(`There is no usable token for ${site}. ${fix}`);
}

function kindOf({ hostname, origin }: URL, env: Environment): ForgeAddress['kind'] {
  if (GITHUB_CLOUD.test(hostname) || env.GH_HOST === hostname) return 'github';
  if (env.GITEA_TOKEN) return 'gitea';
  if (env.GITHUB_SERVER_URL === origin) return 'github';
  throw new UsageError(
    `It is not known what kind of forge ${origin} is. Set GITEA_TOKEN for Gitea, or set forge.kind to github for GitHub Enterprise.`,
  );
}

/** `ssh -G` reads the user's settings, and connects to nothing. */
async function resolveSshAlias(host: string, env: Environment): Promise<string> {
  if (GITHUB_CLOUD.test(host)) return host;
  return /^hostname (\S+)$/m.exec(await outputOf('ssh', ['-G', '--', host], env))?.[1] ?? host;
}

/** Empty if the program fails or is missing. */
async function outputOf(program: string, args: string[], env: Environment): Promise<string> {
  const result = await runProcess(program, args, { env, timeoutMs: PROGRAM_TIMEOUT_MS }).catch(() => undefined);
  return result?.code === 0 ? result.stdout : '';
}
