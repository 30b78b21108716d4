import { withoutGitLocation } from '../git/git.ts';
import type { Environment } from '../support/process.ts';
import { clipStart, formatDuration, plainText } from '../support/text.ts';
import { runConfined } from './confine.ts';
import { redact, withoutCredentials } from './credentials.ts';
import type { Confinement } from './policy.ts';
import { openScope } from './scope.ts';

const OUTPUT_LIMIT = 12_000;

export interface ProjectCommand {
  command: string;
  cwd: string;
  confinement: Confinement | undefined;
  env: Environment;
  timeoutMs: number;
  signal: AbortSignal;
}

let proxy: typeof import('./proxy.ts') | undefined;

/** Runs a set-up command or a gate, without credentials, and ends all that it leaves running. */
export async function runProjectCommand(run: ProjectCommand): Promise<{ passed: boolean; output: string }> {
  const { command, cwd, timeoutMs, signal } = run;
  const scope = openScope();
  const confinement = run.confinement && { ...run.confinement, write: [...run.confinement.write, scope.scratch] };
  const use = confinement && (await (proxy ??= await import('./proxy.ts')).useProxy(confinement.domains));
  const env = { CI: 'true', ...withoutCredentials(withoutGitLocation(process.env)), ...run.env, ...scope.mark };
  try {
    const options = { cwd, env, timeoutMs, signal, keepBytes: 4 * OUTPUT_LIMIT, proxy: use?.address };
    const result = await runConfined(`export TMPDIR=$ATARI_SCRATCH; exec 2>&1; ${command}`, confinement, {
      ...options,
      env: { ...env, ATARI_SCRATCH: scope.scratch },
    });
    const printed = clipStart(redact(plainText(result.stdout + result.stderr), process.env).trim(), OUTPUT_LIMIT);
    if (result.code === 0) return { passed: true, output: printed };
    const notes = result.timedOut
      ? [`It was stopped after ${formatDuration(timeoutMs)}; verify.timeout sets this limit.`]
      : use
        ? sandboxAdvice(printed, use.release())
        : [];
    return { passed: false, output: [printed || `(no output; exit code ${result.code})`, ...notes].join('\n') };
  } finally {
    use?.release();
    await scope.close();
  }
}

/** Stops what `runProjectCommand` keeps running between commands. */
export async function closeSandbox(): Promise<void> {
  await proxy?.closeProxy();
}

function sandboxAdvice(output: string, refusedHosts: string[]): string[] {
  const advice = refusedHosts.map((host) => `The sandbox refused ${host}; sandbox.allow_domains allows a host.`);
  if (/read-only file system|EROFS/i.test(output)) {
    advice.push('The sandbox stopped a write outside the workspace; sandbox.allow_write allows a folder.');
  }
  if (/(listen|connect|socket|sock\b).*(EPERM|not permitted)|(EPERM|not permitted).*sock/i.test(output)) {
    advice.push('The sandbox may have stopped a Unix socket; sandbox.allow_unix_sockets allows them.');
  }
  if (/ECONNREFUSED|connection refused|(couldn't|failed to) connect/i.test(output)) {
    advice.push("The sandbox hides this machine's own servers; start one in the command, or see sandbox.enabled.");
  }
  return advice;
}
