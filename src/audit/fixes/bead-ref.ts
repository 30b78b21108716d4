import type { Bead } from '../../tracker/tracker.ts';

const PREFIX = 'atari-audit:';

/** Ties a bead to its finding, as the bead's external reference. */
export function refOf(fingerprint: string): string {
  return PREFIX + fingerprint;
}

export function fingerprintOfBead({ externalRef }: Bead): string | undefined {
  return externalRef?.startsWith(PREFIX) ? externalRef.slice(PREFIX.length) : undefined;
}
