import type { BeadGuard } from '../../jobs/bead-guard.ts';

export function openGuard(_root: string): BeadGuard {
  return { guards: () => false } as unknown as BeadGuard;
}
