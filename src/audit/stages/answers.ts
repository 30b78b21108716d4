// What each stage must answer. The prompts explain the fields.
import * as z from 'zod';
import type { JsonSchema } from '../../runners/session.ts';
import { SEVERITIES } from '../report/report.ts';

const words = z.string().trim().min(1);
const line = z.int().min(1);

export const location = z.object({ file: words, line_start: line, line_end: line });

export const task = z.object({
  attack_class: words,
  scope_hint: z.string(),
  target_files: z.array(words),
  rationale: z.string(),
  priority: z.int().min(1).max(5),
});
export type HuntTask = z.infer<typeof task>;

export const gap = z.object({ area: words, reason: z.string() });
export type Gap = z.infer<typeof gap>;

export const rawClaim = location.extend({
  title: words,
  cwe: z.string().regex(/^CWE-[0-9]+$/),
  severity: z.enum(SEVERITIES),
  description: words,
  evidence: z.string(),
  confidence: z.number().min(0).max(1),
});
export type RawClaim = z.infer<typeof rawClaim>;

export const ANSWERS = {
  recon: z.object({
    subsystems: z.array(z.object({ name: z.string(), path: z.string(), purpose: z.string() })),
    entry_points: z.array(z.object({ kind: z.string(), location: z.string() })),
    tasks: z.array(task),
  }),
  hunt: z.object({ findings: z.array(rawClaim), gaps: z.array(gap), withdrawn: z.array(z.string()).optional() }),
  validate: z.object({
    verdict: z.enum(['confirmed', 'rejected', 'needs_more_info']),
    rationale: words,
    severity: rawClaim.shape.severity.optional(),
    cwe: rawClaim.shape.cwe.optional(),
    location: location.optional(),
    decision_outdated: z.boolean().optional(),
  }),
  gapfill: z.object({ tasks: z.array(task.extend({ gap_ids: z.array(z.string()).optional() })) }),
  dedupe: z.object({ groups: z.array(z.object({ finding_ids: z.array(z.string()), root_cause: words })) }),
  trace: z.object({
    reachable: z.boolean().nullable(),
    rationale: words,
    call_chain: z.array(z.object({ file: words, line, function: z.string() })),
  }),
  feedback: z.object({ tasks: z.array(task) }),
  report: z.object({
    summary: z.string(),
    recommendations: z.array(z.object({ finding_id: z.string(), text: words })),
  }),
  recheck: z.object({
    verdict: z.enum(['fixed', 'present', 'unsure']),
    rationale: words,
    citations: z.array(location),
  }),
};

/** The eight stages, and the check of a fix. */
export type Reviewer = keyof typeof ANSWERS;
export type StageAnswer<R extends Reviewer> = z.infer<(typeof ANSWERS)[R]>;

/** Claude Code takes draft 7 only. */
export function answerSchema(role: Reviewer): JsonSchema {
  return z.toJSONSchema(ANSWERS[role], {
    target: 'draft-7',
    io: 'input',
    // Every request carries the schema, so it leaves out what tells a model nothing.
    override: ({ jsonSchema }) => {
      delete jsonSchema.minLength;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
}

/** The text that sends an answer back to the model. `partly` says that the sound entries of its lists are kept. */
export function sendBack(problems: string[], partly = false): string {
  const request = partly
    ? 'The entries not named below are kept. Answer again with only these, corrected:'
    : 'Correct this, and give the whole answer again:';
  return [`The answer was not accepted. ${request}`, ...problems.slice(0, 50)].join('\n- ');
}

/** The same for a person, without the request to the model. */
export function withoutRequest(objection: string): string {
  return objection.replace(/^(The answer was not accepted)\. .*\n- /, '$1: ').replaceAll('\n- ', ' ');
}
