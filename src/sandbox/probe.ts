import { messageOf } from '../support/errors.ts';
import { oneLine } from '../support/text.ts';
import { runConfined } from './confine.ts';
import { gitConfinement, machine } from './policy.ts';
import { withoutSecrets } from './secrets.ts';

const NO_FRESH_PROC = /mount (new )?proc/i;

/** What bubblewrap and the library say, and what mends it. The first that fits counts. */
const FIXES: [RegExp, string][] = [
  [/not found|ENOENT/i, 'Install bubblewrap and socat (apt-get install bubblewrap socat).'],
  [NO_FRESH_PROC, 'In Docker, start the container with --security-opt systempaths=unconfined.'],
  [
    /RTM_NEWADDR|[ug]id.map|setgroups/,
    "On Ubuntu 24.04 and later, AppArmor keeps bwrap from using user namespaces. Give it a profile that allows them, as atari's docs/sandbox.md shows, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.",
  ],
  [
    /./,
    'Allow bwrap to create user namespaces. In Docker, start the container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined; elsewhere, see the sysctl user.max_user_namespaces.',
  ],
];

/**
 * Runs a command in the sandbox, because Claude Code reports success even when its sandbox cannot start anything.
 * Gives the problem and its fix, or undefined when it works.
 */
export async function probeSandbox(): Promise<string | undefined> {
  const linux = process.platform === 'linux';
  const problem = await tryConfined(linux ? 'socat -V >/dev/null' : 'true');
  if (problem === undefined) return undefined;
  if (NO_FRESH_PROC.test(problem)) {
    machine.sharesProc = true;
    // A shared /proc is good enough only if the login in our environment cannot be read through it.
    const check = `socat -V >/dev/null && ! cat /proc/${process.pid}/environ >/dev/null 2>&1`;
    if ((await tryConfined(check)) === undefined) return undefined;
    machine.sharesProc = false;
  }
  const fix = linux ? FIXES.find(([sign]) => sign.test(problem))?.[1] : undefined;
  return `The sandbox does not work here (${problem}).${fix === undefined ? '' : ` ${fix}`}`;
}

async function tryConfined(command: string): Promise<string | undefined> {
  const options = { cwd: '/', env: withoutSecrets(process.env), timeoutMs: 30_000 };
  const confinement = { ...gitConfinement('/'), write: [] };
  const { stdout, stderr } = await runConfined(`${command} && echo confined`, confinement, options).catch(
    (error: unknown) => ({ stdout: '', stderr: messageOf(error) }),
  );
  return stdout.trim() === 'confined' ? undefined : oneLine(stderr, 300) || 'a test command did not run';
}
