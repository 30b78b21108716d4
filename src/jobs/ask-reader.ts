import * as z from 'zod';
import type { SessionEnd, SessionLink } from '../runners/session.ts';
import type { SessionJob, SessionJobOutcome } from './job.ts';

/** Runs a session at somebody's cost. `judge` gets the `answer` requests. */
export type RunReader = (job: Omit<SessionJob, 'id'>, judge: SessionLink['ask']) => Promise<SessionJobOutcome>;

export interface ReaderQuestion<T> {
  /** A snapshot, which is all that the reader sees. */
  folder: string;
  systemPrompt: string;
  prompt: string;
  /** Empty for the default. */
  model: string;
  maxTurns: number;
  schema: z.ZodType<T>;
}

const IDLE_TIMEOUT_MS = 15 * 60_000;
const WRAP_UP = { turnsLeft: 4, text: 'Stop reading and call StructuredOutput now, or all your work is lost.' };

/** Asks a reader one question about a folder. An answer that does not fit the schema is sent back twice. */
export async function askReader<T>(
  run: RunReader,
  { folder, systemPrompt, prompt, model, maxTurns, schema }: ReaderQuestion<T>,
): Promise<{ answer: T } | { end: SessionEnd }> {
  const session: SessionJob['session'] = {
    profile: { kind: 'reader', systemPrompt, tools: ['Read', 'Grep', 'Glob'], permissionMode: 'dontAsk' },
    prompt,
    resumable: false,
    model: model || undefined,
    maxTurns,
    wrapUp: WRAP_UP,
    idleTimeoutMs: IDLE_TIMEOUT_MS,
    answer: { schema: z.toJSONSchema(schema, { target: 'draft-7', io: 'input' }), repairAttempts: 2 },
  };
  let problem: string | undefined;
  const { end } = await run({ kind: 'session', place: { kind: 'snapshot', folder }, session }, async (request) => {
    if (request.type !== 'answer') return { ok: false, text: 'This session only reads.' };
    const { error } = schema.safeParse(request.value);
    problem = error && z.prettifyError(error);
    return {
      ok: problem === undefined,
      text: problem ? `Mend this, and send the whole answer again:\n${problem}` : '',
    };
  });
  const answer = end.kind === 'finished' ? schema.safeParse(end.answer).data : undefined;
  if (answer !== undefined) return { answer };
  return { end: problem !== undefined && end.kind === 'no_answer' ? { kind: 'no_answer', message: problem } : end };
}
