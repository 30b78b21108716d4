import type { Redis } from 'ioredis';
import * as z from 'zod';

/** Every version reads and writes the roster in this one form, so that any of them can name another. */
const MEMBERS = 'atari:workers';
const RosterEntry = z.object({
  name: z.string(),
  version: z.string(),
  concurrency: z.number(),
  running: z.number(),
  /** Why its sandbox does not work. */
  sandboxProblem: z.string().optional(),
});
export type RosterEntry = z.infer<typeof RosterEntry>;

/** Lists a worker until its lease ends. */
export async function register(redis: Redis, id: string, member: RosterEntry, leaseMs: number): Promise<void> {
  await redis.multi().set(memberKey(id), JSON.stringify(member), 'PX', leaseMs).sadd(MEMBERS, id).exec();
}

export async function leave(redis: Redis, id: string): Promise<void> {
  await redis.multi().del(memberKey(id)).srem(MEMBERS, id).exec();
}

export async function readRoster(redis: Redis): Promise<RosterEntry[]> {
  const ids = await redis.smembers(MEMBERS);
  const entries = ids.length === 0 ? [] : await redis.mget(ids.map(memberKey));
  const gone = ids.filter((_, index) => entries[index] === null);
  if (gone.length > 0) await redis.srem(MEMBERS, gone);
  return entries
    .flatMap((entry) => RosterEntry.safeParse(JSON.parse(entry ?? 'null')).data ?? [])
    .sort((a, b) => a.name.localeCompare(b.name));
}

function memberKey(id: string): string {
  return `${MEMBERS}:${id}`;
}
