// What the observer can look up about the run. None of it changes anything.
import * as z from 'zod';
import type { SessionReply, ToolSpec } from '../runners/session.ts';
import type { Config } from '../config/schema.ts';
import type { DrainHandle } from '../drain/handle.ts';
import { tailEvents } from '../events/read.ts';
import { messageOf } from '../support/errors.ts';
import { clip } from '../support/text.ts';
import { forModel, tellsSomething } from './observer-briefing.ts';

const LISTED_BEADS = 100;
const DESCRIPTION_LIMIT = 20_000;

interface Sources {
  drain: DrainHandle;
  config: Config;
}

interface Tool {
  description: string;
  schema: z.ZodType;
  /** Gives one record for each line of the result. */
  run(input: unknown, sources: Sources): Promise<unknown[]>;
}

const TOOLS: Record<string, Tool> = {
  list_beads: tool(
    `Lists up to ${LISTED_BEADS} beads with their status, parent, unfinished blockers, attempts and cost.`,
    z.object({
      state: z
        .string()
        .optional()
        .describe('A status (open, in_progress, blocked, deferred, closed) or running, ready, backing_off, abandoned'),
      parent: z.string().optional().describe('Only the children of this bead'),
      search: z.string().optional().describe('Text in the id or title'),
    }),
    async ({ state, parent, search = '' }, { drain }) => {
      const needle = search.toLowerCase();
      const found = drain
        .graph()
        .filter((bead) => state === undefined || bead.status === state || bead.mark === state)
        .filter((bead) => parent === undefined || bead.parent === parent)
        .filter((bead) => `${bead.id} ${bead.title}`.toLowerCase().includes(needle));
      return [{ matching: found.length }, ...found.slice(0, LISTED_BEADS)];
    },
  ),
  show_bead: tool(
    'Shows one bead with its description, last error, next retry and diff summary.',
    z.object({ id: z.string() }),
    async ({ id }, { drain }) => {
      const report = await drain.report(id);
      if (report === undefined) throw new Error(`There is no bead ${id}.`);
      return [{ ...report, description: clip(report.description, DESCRIPTION_LIMIT) }];
    },
  ),
  read_events: tool(
    'Reads the last events of the log, oldest first, including those of earlier attempts and runs.',
    z.object({
      bead_id: z.string().optional().describe('Only the events of this bead'),
      count: z.int().min(1).max(200).default(40),
    }),
    async ({ bead_id, count }, { config }) =>
      (await tailEvents(config.paths.log, { count, bead: bead_id })).filter(tellsSomething),
  ),
};

export function observerToolSpecs(): ToolSpec[] {
  return Object.entries(TOOLS).map(([name, { description, schema }]) => ({
    name,
    description,
    inputSchema: z.toJSONSchema(schema, { target: 'draft-7', io: 'input' }),
  }));
}

export async function callObserverTool(name: string, input: unknown, sources: Sources): Promise<SessionReply> {
  try {
    const records = await TOOLS[name]?.run(input, sources);
    if (records === undefined) throw new Error(`There is no tool ${name}.`);
    return { ok: true, text: records.map(forModel).join('\n') || 'None.' };
  } catch (error) {
    return { ok: false, text: error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error) };
  }
}

function tool<Input>(
  description: string,
  schema: z.ZodType<Input>,
  run: (input: Input, sources: Sources) => Promise<unknown[]>,
): Tool {
  return { description, schema, run: (input, sources) => run(schema.parse(input), sources) };
}
