// Says why a project's command failed, and which setting would change that.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { tellingLine } from '../events/telling-line.ts';
import { formatDuration } from '../support/text.ts';
import { stateFolder } from '../support/user-folders.ts';
import type { Access } from './access.ts';
import { isCredential } from './credentials.ts';
import { type Confinement, hiddenBy } from './policy.ts';
import { untrackedEnvFiles } from './secret-files.ts';
import { withheldNames } from './secrets.ts';

const KEPT_OUTPUTS = 50;

export interface CommandFailure {
  /** The end of what it printed, and then the settings that may help. */
  output: string;
  /** The line that best says why, and the setting to change if the output points at one. */
  cause: string;
  /** Holds all that it printed. Undefined if that could not be written. */
  outputFile: string | undefined;
}

interface FailedRun {
  command: string;
  printed: string;
  /** The last part of `printed`. */
  end: string;
  code: number | null;
  timedOutAfterMs: number | undefined;
  refusedHosts: string[];
}

export async function explainFailure(run: FailedRun, access: Access, cwd: string): Promise<CommandFailure> {
  const { command, printed, code, timedOutAfterMs } = run;
  const end = run.end || `(no output; exit code ${code})`;
  const withheld = withheldNames(process.env, access.givenVariables).filter((name) => !(name in access.shellEnv));
  const isMentioned = (name: string): boolean => `${command}\n${printed}`.includes(name);
  const uncopied = (await untrackedEnvFiles(access.checkout)).filter((path) => !existsSync(join(cwd, path)));
  const likely = [
    ...(timedOutAfterMs === undefined
      ? []
      : [`It was stopped after ${formatDuration(timedOutAfterMs)}; verify.timeout sets this limit.`]),
    ...(access.confinement ? sandboxAdvice(run, access.confinement) : []),
    ...variableAdvice(withheld.filter(isMentioned)),
    ...fileAdvice(uncopied.filter(isMentioned)),
  ];
  const possible = [
    ...variableAdvice(withheld.filter((name) => !isMentioned(name) && !isCredential(name))),
    ...fileAdvice(uncopied.filter((path) => !isMentioned(path))),
  ];
  const notes = [...likely, ...possible];
  return {
    output: [end, ...notes].join('\n'),
    cause: timedOutAfterMs === undefined ? [tellingLine(end), ...likely.slice(0, 2)].join(' — ') : (likely[0] ?? ''),
    outputFile: await keepOutput([`$ ${command}`, printed, ...notes, ''].join('\n')).catch(() => undefined),
  };
}

function variableAdvice(names: string[]): string[] {
  if (names.length === 0) return [];
  return [`These secret variables were withheld: ${names.join(', ')}; sandbox.allow_env passes one on.`];
}

function fileAdvice(paths: string[]): string[] {
  if (paths.length === 0) return [];
  return [`These untracked files were withheld: ${paths.join(', ')}; workspace.copy brings one along.`];
}

/** Linux answers a denial with EROFS, ENOENT or ECONNREFUSED, and macOS always with EPERM. */
function sandboxAdvice({ printed, refusedHosts }: FailedRun, confinement: Confinement): string[] {
  const lines = printed.split('\n').map((line) => line.slice(0, 500));
  const linesWith = (sign: RegExp): string[] => lines.filter((line) => sign.test(line));
  const advice = refusedHosts.map((host) => `The sandbox refused ${host}; sandbox.allow_domains allows a host.`);

  const denied = linesWith(/EPERM|not permitted/i);
  const isSocket = (line: string): boolean => /listen|connect|bind|sock|\.pipe/i.test(line);
  const hidden = linesWith(/ENOENT|EACCES|EPERM|no such file|not found|denied|not permitted|cannot (find|open)/i)
    .flatMap((line) => line.match(/(?<![\w.])\/[^\s'"`:,()]+/g) ?? [])
    .find((path) => hiddenBy(confinement, path) !== undefined && existsSync(path));
  if (hidden !== undefined) advice.push(`The sandbox hides ${hidden}; sandbox.allow_read shows a path.`);
  const isDeniedWrite = process.platform === 'darwin' && hidden === undefined && !denied.every(isSocket);
  if (isDeniedWrite || linesWith(/read-only file system|EROFS/i).length > 0) {
    advice.push('The sandbox stopped a write outside the workspace; sandbox.allow_write allows a folder.');
  }
  const isUnixSocket =
    denied.some(isSocket) || linesWith(/(EACCES|permission denied).*\.sock|\.sock.*denied/i).length > 0;
  if (isUnixSocket && !confinement.unixSockets) {
    advice.push('The sandbox may have stopped a Unix socket; sandbox.allow_unix_sockets allows them.');
  }
  const refused = linesWith(/ECONNREFUSED|connection refused|(couldn't|could not|failed to|can't) connect/i);
  const port = /(?:localhost|127\.0\.0\.1|::1)\W{1,6}(?:port )?(\d{2,5})\b/.exec(refused.join('\n'))?.[1];
  if (refused.length > 0 && !confinement.ports.includes(Number(port))) {
    advice.push(`The sandbox hides this machine's own servers; add ${port ?? 'the port'} to sandbox.allow_ports.`);
  }
  return advice;
}

/** The folder keeps the newest outputs only. */
async function keepOutput(text: string): Promise<string> {
  const folder = join(stateFolder(), 'output');
  const path = join(folder, `${new Date().toISOString().replaceAll(':', '')}-${randomUUID().slice(0, 4)}.log`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(path, text, { mode: 0o600 });
  const older = (await readdir(folder)).sort().slice(0, -KEPT_OUTPUTS);
  await Promise.all(older.map((name) => rm(join(folder, name), { force: true })));
  return path;
}
