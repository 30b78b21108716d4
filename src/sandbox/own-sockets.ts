// On Linux the library can only refuse all Unix sockets or none. tsx and Chromium need some of their own.
import { spawnSync } from 'node:child_process';
import { readPackageFile } from '../support/package-files.ts';
import { shellQuote } from '../support/text.ts';
import type { Confinement } from './policy.ts';

const PERL = '/usr/bin/perl';
/** The numbers of prctl and socket, and the architecture as seccomp names it. */
const NUMBERS: Partial<Record<NodeJS.Architecture, number[]>> = {
  x64: [157, 41, 0xc000003e],
  arm64: [167, 198, 0xc00000b7],
};

let guard: { prefix: string | undefined } | undefined;

/**
 * Shell words that, in front of a command, leave it its own sockets and close the machine's. With them the library's
 * filter is not needed. Undefined where the kernel cannot do that, or the user has opened all sockets.
 */
export function ownSocketsPrefix({ unixSockets }: Confinement): string | undefined {
  return unixSockets ? undefined : (guard ??= { prefix: workingPrefix() }).prefix;
}

function workingPrefix(): string | undefined {
  const numbers = process.platform === 'linux' ? NUMBERS[process.arch] : undefined;
  if (numbers === undefined) return undefined;
  const script = readPackageFile('src/sandbox/own-sockets.pl').replace(/(^|\s)# .*/gm, '');
  // PERL5OPT could load code before the script, and a missing locale would print a warning.
  const prefix = `/usr/bin/env PERL_BADLANG=0 PERL5OPT= ${PERL} -e ${shellQuote(script)} ${numbers.join(' ')}`;
  return spawnSync('sh', ['-c', `${prefix} true`], { stdio: 'ignore' }).status === 0 ? prefix : undefined;
}
