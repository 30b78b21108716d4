import * as z from 'zod';
import { fillTemplate } from '../support/template.ts';
import { AGENTS } from './agents.ts';
import {
  boolean,
  choice,
  decimal,
  duration,
  durationOrZero,
  field,
  integer,
  list,
  readList,
  scalar,
  splitOnCommas,
  text,
} from './fields.ts';
import { prices } from './prices.ts';
import { providers } from './providers.ts';

/** The merged settings in the file's shape. Durations are milliseconds, and paths are absolute. */
export type Config = z.output<typeof configSchema>;

const REGISTRIES = [
  'registry.npmjs.org',
  'registry.yarnpkg.com',
  'repo.yarnpkg.com',
  'pypi.org',
  'files.pythonhosted.org',
  'proxy.golang.org',
  'sum.golang.org',
  'crates.io',
  'index.crates.io',
  'static.crates.io',
  'repo.maven.apache.org',
  'repo1.maven.org',
  'plugins.gradle.org',
  'plugins-artifacts.gradle.org',
  'services.gradle.org',
  'api.nuget.org',
  'globalcdn.nuget.org',
  'rubygems.org',
  'index.rubygems.org',
  'repo.packagist.org',
  'packagist.org',
  'jsr.io',
  'npm.jsr.io',
  'deno.land',
];

/** The forms that the sandbox accepts. It takes neither `*` nor `*.com`. */
const HOST = /^(localhost|\[[\da-f:.]+\]|(\*\.)?[\w-]+(\.[\w-]+)+)(:\d{1,5})?$/;

const PASSABLE_VARIABLE =
  /^(?!(ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_OAUTH_TOKEN|ATARI_EXECUTOR_\w+|(GH|GITHUB|GITEA)_TOKEN)$)[A-Za-z_]\w*$/;

const count = integer(0);
const positive = integer(1);
const slots = integer(1, 256);
const usd = decimal(0);
const path = scalar('a path', (value) => value || undefined);
const labels = field('a list of labels', readNames);
const hosts = field('a list of hosts such as example.com, *.example.com or localhost:8080', (input) =>
  ifEvery(
    readNames(input)?.map((host) => host.toLowerCase()),
    HOST,
  ),
);
/** The sandbox cannot listen on a lower port, to relay it. */
const ports = field('a list of ports from 1024 to 65535', (input) => {
  const numbers = ifEvery(readNames(input), /^\d+$/)?.map(Number);
  return numbers?.every((port) => port >= 1024 && port <= 65_535) ? numbers : undefined;
});
const variables = field(
  "a list of variables' names, without the agent's login, the executor's addresses or a forge's token",
  (input) => ifEvery(readNames(input), PASSABLE_VARIABLE),
  { isSecret: true },
);
const paths = field('a list of paths', (input) => ifEvery(readList(input, splitOnCommas), /\S/));
const projectPaths = field('a list of paths from the top of the project that stay inside it', (input) =>
  ifEvery(readList(input, splitOnCommas), /^(?!\/|~\/|(.*\/)?\.\.(\/|$))\S/),
);

/** A blank command would pass as a gate, so having none must be spelled `[]`. */
const commands = field(
  'auto, a command, a list of commands, or [] for none',
  (input): 'auto' | string[] | undefined => {
    const given = typeof input === 'string' && input.trim() === '' ? undefined : ifEvery(readList(input), /\S/);
    return given?.length === 1 && given[0]?.toLowerCase() === 'auto' ? 'auto' : given;
  },
);

const subject = scalar(
  'one line, whose variables are among {{.Subject}}, {{.BeadID}}, {{.BeadTitle}} and {{.BeadType}}',
  (value) =>
    /\{\{|\n/.test(fillTemplate(value, { Subject: '', BeadID: '', BeadTitle: '', BeadType: '' })) ? undefined : value,
);

const redisUrl = scalar(
  'a URL such as redis://host:6379 or rediss://:password@host:6380, with the password percent-encoded',
  (value) => (value === '' || (/^rediss?:\/\/\S+$/i.test(value) && URL.canParse(value)) ? value : undefined),
  { isSecret: true },
);

const forgeUrl = scalar('an address such as https://git.example.com, without a login', (value) =>
  value === '' || (/^https?:\/\/[^\s@]+$/i.test(value) && URL.canParse(value)) ? value : undefined,
);

/** Every setting with its default, written as it would be in a file. */
export const configSchema = z.strictObject({
  workers: slots.prefault(1),
  agent: section({
    name: choice([...AGENTS]).prefault('claude'),
    model: text.prefault(''),
    retry_model: text.prefault(''),
  }),
  claude: section({
    timeout: duration.prefault('60m'),
    max_turns: count.prefault(0),
    max_batches: positive.prefault(4),
    extra_args: list(splitArguments).prefault([]),
    allow_api_key: boolean.prefault(false),
  }),
  tracker: section({
    backend: choice(['auto', 'builtin', 'br', 'bd', 'forge']).prefault('auto'),
    timeout: duration.prefault('30s'),
  }),
  forge: section({
    kind: choice(['auto', 'github', 'gitea']).prefault('auto'),
    remote: scalar('the name of a git remote', (value) => value || undefined).prefault('origin'),
    url: forgeUrl.prefault(''),
  }),
  workqueue: section({
    poll_interval: duration.prefault('5s'),
    label: text.prefault(''),
    epic: text.prefault(''),
    unassigned_only: boolean.prefault(false),
    exclude_labels: labels.prefault([]),
    selection_mode: choice(['top-level', 'global']).prefault('top-level'),
    eager_switch: boolean.prefault(false),
    discovered: choice(['deferred', 'open']).prefault('deferred'),
  }),
  workspace: section({ branch: text.prefault(''), setup: commands.prefault('auto'), copy: projectPaths.prefault([]) }),
  verify: section({
    commands: commands.prefault('auto'),
    timeout: duration.prefault('30m'),
    repair_attempts: count.prefault(2),
    // On macOS the sandbox has no network of its own, so gates that run at once would fight over ports.
    concurrency: slots.prefault(process.platform === 'darwin' ? 1 : 4),
  }),
  landing: section({
    mode: choice(['merge', 'approve', 'pr']).prefault('merge'),
    hooks: boolean.prefault(true),
    subject: subject.prefault(''),
    max_file_mb: decimal(0).prefault(50),
    auto_merge: boolean.prefault(false),
  }),
  review: section({ mode: choice(['auto', 'always', 'off']).prefault('auto'), model: text.prefault('') }),
  sandbox: section({
    enabled: boolean.prefault(true),
    allow_domains: hosts.prefault(REGISTRIES),
    allow_ports: ports.prefault([]),
    allow_env: variables.prefault([]),
    allow_read: paths.prefault([]),
    allow_write: paths.prefault([]),
    allow_unix_sockets: boolean.prefault(false),
  }),
  budget: section({ max_usd: usd.prefault(0), bead_max_usd: usd.prefault(25) }),
  providers: providers.prefault({}),
  prices: prices.prefault({}),
  backoff: section({
    initial: durationOrZero.prefault('1m'),
    max: durationOrZero.prefault('1h'),
    multiplier: decimal(1).prefault(2),
    max_failures: count.prefault(5),
  }),
  follow_up: section({ enabled: boolean.prefault(true), max_turns: count.prefault(5) }),
  prompt: field('text', (input) => (typeof input === 'string' ? input : undefined)).prefault(''),
  prompt_file: text.prefault(''),
  notify: section({ command: text.prefault('') }),
  shutdown: section({ graceful_timeout: durationOrZero.prefault('60s') }),
  executor: section({ redis: redisUrl.prefault(''), git_remote: text.prefault(''), lease: duration.prefault('30s') }),
  bdactivity: section({
    enabled: boolean.prefault(true),
    reconnect_delay: duration.prefault('5s'),
    max_reconnect_delay: duration.prefault('5m'),
  }),
  paths: section({
    state: path.prefault('.atari/state.json'),
    log: path.prefault('.atari/atari.log'),
    socket: path.prefault('.atari/atari.sock'),
    pid: path.prefault('.atari/atari.pid'),
  }),
  log_rotation: section({
    max_size_mb: positive.prefault(100),
    max_backups: count.prefault(3),
    max_age_days: count.prefault(7),
    compress: boolean.prefault(true),
  }),
  logging: section({
    level: choice(['debug', 'info', 'warn', 'error']).prefault('info'),
    format: choice(['json', 'text']).prefault('json'),
  }),
  observer: section({
    enabled: boolean.prefault(true),
    model: scalar('the name of a model', (value) => value || undefined).prefault('haiku'),
    recent_events: count.prefault(20),
    show_cost: boolean.prefault(true),
    layout: choice(['horizontal', 'vertical']).prefault('horizontal'),
  }),
  graph: section({
    enabled: boolean.prefault(true),
    density: choice(['minimal', 'compact', 'standard', 'verbose']).prefault('standard'),
    refresh_on_event: boolean.prefault(false),
    auto_refresh_interval: durationOrZero.prefault('5s'),
  }),
});

function section<Shape extends Record<string, z.ZodPrefault>>(
  shape: Shape,
): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  const schema = z.strictObject(shape);
  return schema.prefault({} as z.core.util.NoUndefined<z.input<typeof schema>>);
}

function readNames(input: unknown): string[] | undefined {
  return readList(input)?.flatMap(splitOnCommas);
}

function ifEvery(items: string[] | undefined, pattern: RegExp): string[] | undefined {
  return items?.every((item) => pattern.test(item)) ? items : undefined;
}

/** `--model sonnet` or `--model,sonnet`. Quoting is a shell's business, so arguments that need it need a list. */
function splitArguments(value: string): string[] | undefined {
  if (/["']/.test(value)) return undefined;
  return /^-[\w-]+,/.test(value) ? splitOnCommas(value) : value.split(/\s+/);
}
