import { cleanupBwrapMountPoints } from '@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js';
import { withoutGitLocation } from '../git/git.ts';
import { readPackageFile } from '../support/package-files.ts';
import { clipStart, plainText } from '../support/text.ts';
import { type Access, shellPreamble } from './access.ts';
import { runConfined, wrap } from './confine.ts';
import { type CommandFailure, explainFailure } from './failure.ts';
import type { Confinement } from './policy.ts';
import { openScope } from './scope.ts';
import { readSecrets, withoutSecrets } from './secrets.ts';

const OUTPUT_LIMIT = 12_000;
const KEPT_BYTES = 8 * 1024 ** 2;

export interface ProjectCommand {
  command: string;
  cwd: string;
  access: Access;
  timeoutMs: number;
  signal: AbortSignal;
  /** Drops what earlier gates cached. */
  isFirstGate?: boolean;
}

export type CommandResult = { passed: true; output: string } | ({ passed: false } & CommandFailure);

let proxy: typeof import('./proxy.ts') | undefined;

/** Runs a set-up command, a gate or a hook with no secret that it was not given, and ends all that it leaves running. */
export async function runProjectCommand(run: ProjectCommand): Promise<CommandResult> {
  const { command, cwd, access, timeoutMs, signal } = run;
  const scope = openScope();
  const confinement = access.confinement && {
    ...access.confinement,
    write: [...access.confinement.write, scope.scratch],
  };
  const use = confinement && (await (proxy ??= await import('./proxy.ts')).useProxy(confinement.domains));
  const inherited = withoutSecrets(withoutGitLocation(process.env), access.givenVariables);
  const preamble = shellPreamble(access) + (run.isFirstGate ? readPackageFile('src/sandbox/gate-caches.sh') : '');
  const own = { ...scope.mark, ATARI_SCRATCH: scope.scratch, ATARI_PREAMBLE: preamble };
  const env = { CI: 'true', ...inherited, ...access.shellEnv, ...own };
  const script = `export TMPDIR=$ATARI_SCRATCH; exec 2>&1; eval "$ATARI_PREAMBLE"; unset ATARI_PREAMBLE; ${command}`;
  try {
    const [result, secrets] = await Promise.all([
      runConfined(script, confinement, { cwd, env, timeoutMs, signal, keepBytes: KEPT_BYTES, proxy: use?.address }),
      readSecrets(access.checkout),
    ]);
    const printed = secrets.mask(plainText(result.stdout + result.stderr)).trim();
    if (result.code === 0) return { passed: true, output: clipStart(printed, OUTPUT_LIMIT) };
    const ending = { code: result.code, timedOutAfterMs: result.timedOut ? timeoutMs : undefined };
    const failure = { command, printed, end: clipStart(printed, OUTPUT_LIMIT), refusedHosts: use?.release() ?? [] };
    return { passed: false, ...(await explainFailure({ ...failure, ...ending }, access, cwd)) };
  } finally {
    use?.release();
    await scope.close();
  }
}

/** A shell line with which another program can run `$ATARI_COMMAND` confined, until `closeSandbox`. */
export async function confinedShellLine(confinement: Confinement): Promise<string> {
  const use = await (proxy ??= await import('./proxy.ts')).useProxy(confinement.domains);
  use.release();
  return wrap(confinement, use.address).finally(() => cleanupBwrapMountPoints());
}

/** Stops what `runProjectCommand` keeps running between commands. */
export async function closeSandbox(): Promise<void> {
  await proxy?.closeProxy();
}
