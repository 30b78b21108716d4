// The tools that atari gives to the agent of a bead.
import * as z from 'zod';
import type { ToolSpec } from '../../runners/session.ts';
import type { ShimCall } from '../../tracker/shim.ts';

const text = (description: string): z.ZodString => z.string().min(1).describe(description);

const TOOLS = {
  close_bead: z
    .object({
      summary: text('What changed and why. It becomes the body of the commit message.'),
      subject: z
        .string()
        .optional()
        .describe(
          "The commit message's first line, if the project's commits follow a form that the bead's title lacks.",
        ),
    })
    .describe(
      'Asks for your bead to be closed, once all its work is done. It closes after the work has passed the gates and landed.',
    ),
  release_bead: z
    .object({ reason: text('What is done, and what stands in the way.') })
    .describe('Gives your bead back unfinished. Your work is kept for the next attempt.'),
  ask: z
    .object({
      question: text('One question, with the choices that you see and what you recommend. It must stand alone.'),
    })
    .describe(
      'Asks a person for a decision that only they can make. Your session stops, and goes on with their answer, which may take hours.',
    ),
  create_bead: z
    .object({
      title: text('One line.'),
      description: z.string().optional().describe('What you found, where, and how to reproduce it.'),
      type: z.enum(['task', 'bug', 'feature', 'chore']).optional(),
      priority: z.number().int().min(0).max(4).optional().describe('0 is the most urgent; 2 is the default.'),
      labels: z.array(z.string()).optional(),
      parent: z.string().optional().describe('The id of the epic that it belongs to.'),
    })
    .describe('Files a bug or task that you found and that is not part of your bead.'),
  comment: z.object({ text: text('The note.') }).describe('Leaves a note on your bead.'),
  show_bead: z.object({ id: text('The id of the bead.') }).describe('Reads a bead in full.'),
  list_beads: z
    .object({
      text: z.string().optional().describe('Part of the id or title.'),
      all: z.boolean().optional().describe('Closed beads too.'),
    })
    .describe('Lists the unfinished beads.'),
};

export const BEAD_TOOLS: ToolSpec[] = Object.entries(TOOLS).map(([name, schema]) => ({
  name,
  description: schema.description ?? '',
  inputSchema: z.toJSONSchema(schema, { target: 'draft-7', io: 'input' }),
}));

/** What a shim can ask for, and what only a tool can. */
export type BeadCall = (ShimCall & { subject?: string }) | { kind: 'ask'; question: string; json: false };

/** The same request that a shim would make. `id` is the agent's own bead. Throws when the input is wrong. */
export function parseToolCall(name: string, input: unknown, id: string): BeadCall {
  const json = false;
  switch (name) {
    case 'close_bead': {
      const { summary, subject } = TOOLS[name].parse(input);
      return { kind: 'close', ids: [id], reason: summary, subject, json };
    }
    case 'ask':
      return { kind: 'ask', ...TOOLS[name].parse(input), json };
    case 'release_bead':
      return { kind: 'release', id, ...TOOLS[name].parse(input), json };
    case 'create_bead':
      return { kind: 'create', bead: TOOLS[name].parse(input), idOnly: false, json };
    case 'comment':
      return { kind: 'comment', id, ...TOOLS[name].parse(input), json };
    case 'show_bead':
      return { kind: 'show', ids: [TOOLS[name].parse(input).id], json };
    case 'list_beads':
      return { kind: 'list', ...TOOLS[name].parse(input), json };
    default:
      return { kind: 'unsupported', text: `There is no tool ${name}.`, json };
  }
}
