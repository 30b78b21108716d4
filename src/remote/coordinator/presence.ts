import { WakeSignal } from '../wake-signal.ts';
import type { RedisConnection } from '../connection.ts';
import { scopeKey, tickOf } from '../protocol.ts';
import { type RosterEntry, readRoster } from '../roster.ts';

export interface PresenceOptions {
  scope: string;
  leaseMs: number;
  /** A job has news. */
  onNews: (key: string) => void;
  onRoster: (members: RosterEntry[]) => void;
  /** This run has counted as gone for a while, so another may have swept its refs. */
  onLapse: () => void;
}

/** Opens the connection, and says at every tick that this run is alive. Gives the function that ends that. */
export async function announcePresence(connection: RedisConnection, options: PresenceOptions): Promise<() => void> {
  const { scope, leaseMs, onNews, onRoster, onLapse } = options;
  const { redis } = connection;
  const wake = new WakeSignal();
  let ended = false;
  const beat = async (): Promise<void> => {
    const [seen, members] = await Promise.all([
      redis.set(scopeKey(scope), '1', 'PX', leaseMs, 'GET'),
      readRoster(redis),
    ]);
    // After a break in the connection, the workers need a moment to register again.
    if (connection.steadyMs > 2 * tickOf(leaseMs)) onRoster(members);
    if (seen === null) onLapse();
  };
  const keepBeating = async (): Promise<void> => {
    for (;;) {
      await wake.wait(tickOf(leaseMs));
      if (ended) return;
      // A lasting fault also fails the jobs, which say why.
      await beat().catch(() => {});
    }
  };
  await connection.open([scopeKey(scope)], onNews, beat);
  void keepBeating();
  return () => {
    ended = true;
    wake.ring();
  };
}
