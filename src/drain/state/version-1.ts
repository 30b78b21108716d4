// Turns a state of format 1 into one of format 2, which is then checked like any other.
import * as z from 'zod';

const Record1 = z.looseObject({
  id: z.string(),
  retryAt: z.number().optional(),
  lastError: z.string().optional(),
  abandoned: z.boolean().optional(),
  progress: z.looseObject({ lastWords: z.array(z.string()), summary: z.string().optional() }).optional(),
  claim: z
    .looseObject({
      ending: z
        .object({
          status: z.string(),
          comment: z.string().optional(),
          closeReason: z.string().optional(),
          commit: z.string().optional(),
        })
        .optional(),
    })
    .optional(),
});
type Record1 = z.infer<typeof Record1>;

const State1 = z.looseObject({ beads: z.array(Record1), landings: z.array(z.looseObject({ id: z.string() })) });

/** The words with which format 1 began a close reason. They are written anew when the bead is closed. */
const CLOSE_OPENING =
  /^(Closed with no change|Landed as \w+ on \S+)\.( It was ungated: verify\.commands is empty\.)? ?/;

export function fromVersion1(stored: unknown): unknown {
  const { data } = State1.safeParse(stored);
  if (data === undefined) return undefined;
  const { beads, landings, ...rest } = data;
  const closed = landings
    .filter((landing) => !beads.some(({ id }) => id === landing.id))
    .map(({ commit, at, ...counts }) => ({
      ...counts,
      failures: 0,
      conflicts: [],
      stage: { kind: 'closed', commit, at },
    }));
  const unfinished = beads.map((record) => ({ ...record, stage: stageOf(record), attempt: attemptOf(record) }));
  return { ...rest, version: 2, beads: [...closed, ...unfinished] };
}

function stageOf({ claim, retryAt, abandoned, lastError = '', progress }: Record1): object {
  if (claim === undefined)
    return abandoned ? { kind: 'parked', why: 'abandoned', text: lastError } : { kind: 'open', retryAt };
  const { status, comment, commit, closeReason = '' } = claim.ending ?? {};
  const settling = (ending: object): object => ({ kind: 'settling', claim, ending });
  if (status === undefined) return { kind: 'interrupted', claim, reason: 'atari was killed' };
  if (status === 'closed')
    return settling({ result: 'landed', commit, summary: closeReason.replace(CLOSE_OPENING, '') });
  if (comment === undefined) return settling({ result: 'interrupted', reason: 'atari was killed' });
  if (progress !== undefined)
    return settling({ result: 'unlanded', reason: /because (.*?)\. Any work is kept/s.exec(comment)?.[1] ?? comment });
  return settling({ result: 'failed', reason: lastError, retryAt: status === 'blocked' ? undefined : (retryAt ?? 0) });
}

function attemptOf({ progress }: Record1): object | undefined {
  if (progress === undefined) return undefined;
  const { step, verdict, summary, rechecked, lastWords } = progress;
  // In the step `land`, the summary from before a repair stood for a close.
  const earlier = summary === undefined ? undefined : { kind: 'close', text: summary };
  return {
    ...progress,
    decision: verdict ?? (step === 'land' ? earlier : undefined),
    checked: rechecked,
    lastWords: summary === undefined ? lastWords : [summary, ...lastWords],
  };
}
