// Answers an agent's requests about beads, made through the MCP server `atari` or through the br and bd shims.
import * as z from 'zod';
import type { SessionReply, ToolSpec } from '../agent/session.ts';
import { messageOf, UsageError } from '../support/errors.ts';
import { beadJson, formatBeads, listBeads, parseShimCall, type ShimCall } from '../tracker/shim.ts';
import type { Bead, NewBead } from '../tracker/tracker.ts';
import type { DrainContext } from './context.ts';
import type { Verdict } from './state-format.ts';

const LIST_LIMIT = 200;
const text = (description: string): z.ZodString => z.string().min(1).describe(description);

const TOOLS = {
  close_bead: z
    .object({ summary: text('What changed and why. It becomes the body of the commit message.') })
    .describe(
      'Asks for your bead to be closed, once all its work is done. It closes after the work has passed the gates and landed.',
    ),
  release_bead: z
    .object({ reason: text('What is done, what stands in the way, and any question for a person.') })
    .describe('Gives your bead back unfinished. Your work is kept for the next attempt.'),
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

export class BeadDesk {
  readonly #context: DrainContext;
  readonly #bead: Bead;
  readonly #decide: (verdict: Verdict) => Promise<void>;

  constructor(context: DrainContext, bead: Bead, decide: (verdict: Verdict) => Promise<void>) {
    this.#context = context;
    this.#bead = bead;
    this.#decide = decide;
  }

  tool(name: string, input: unknown): Promise<SessionReply> {
    return this.#answer(() => ({ ...this.#toCall(name, input), json: false }));
  }

  shim(args: string[]): Promise<SessionReply> {
    return this.#answer(() => parseShimCall(args));
  }

  #toCall(name: string, input: unknown): ShimCall {
    const { id } = this.#bead;
    const json = false;
    switch (name) {
      case 'close_bead':
        return { kind: 'close', ids: [id], reason: TOOLS[name].parse(input).summary, json };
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

  async #answer(read: () => ShimCall): Promise<SessionReply> {
    try {
      return { ok: true, text: await this.#carryOut(read()) };
    } catch (error) {
      return { ok: false, text: error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error) };
    }
  }

  async #carryOut(call: ShimCall): Promise<string> {
    const { tracker, guard } = this.#context;
    const own = this.#bead;
    const done = (status: string, message: string): string =>
      call.json ? formatBeads([{ ...own, status }], true) : message;
    switch (call.kind) {
      case 'ready':
        return formatBeads([{ ...own, status: 'open' }], call.json);
      case 'list': {
        const backlog = await tracker.read();
        return formatBeads(listBeads(backlog, { ...call, limit: call.limit ?? LIST_LIMIT }), call.json, backlog.beads);
      }
      case 'show':
        return formatBeads(
          await Promise.all(call.ids.map((id) => this.#show(id))),
          call.json,
          (await tracker.read()).beads,
        );
      case 'claim':
        this.#requireOwn([call.id]);
        return done('in_progress', `${own.id} is yours.`);
      case 'close':
        this.#requireOwn(call.ids);
        await this.#decide({ kind: 'close', text: call.reason });
        return done('closed', `${own.id} will close once your work has passed the gates and landed. You can stop now.`);
      case 'release':
        this.#requireOwn([call.id]);
        await this.#decide({ kind: 'release', text: call.reason });
        return done('open', `${own.id} is given back, and your work is kept. You can stop now.`);
      case 'comment':
        this.#requireOwn([call.id]);
        if (guard.guards(own)) guard.keep(own, call.text);
        else await tracker.update(own.id, { comment: call.text });
        return done('in_progress', 'Noted.');
      case 'create':
        return this.#create(call.bead, call);
      case 'noop':
        return call.text;
      case 'unsupported':
        throw new UsageError(call.text);
    }
  }

  async #create(bead: NewBead, { json, idOnly }: { json: boolean; idOnly: boolean }): Promise<string> {
    const { tracker, guard, config } = this.#context;
    if (guard.guards(this.#bead)) {
      guard.keep(this.#bead, `Found while fixing: ${bead.title}\n${bead.description ?? ''}`);
      return 'This is kept with the security finding and not in the tracker, which may be published.';
    }
    const dependencies = bead.dependencies ?? [];
    const linked = bead.parent === this.#bead.id || dependencies.some(({ id }) => id === this.#bead.id);
    const origin = linked ? [] : [{ id: this.#bead.id, type: 'discovered-from' }];
    const status = config.workqueue.discovered;
    const id = await tracker.create({ ...bead, status, dependencies: [...dependencies, ...origin] });
    if (idOnly) return id;
    return json ? JSON.stringify(beadJson(await this.#show(id))) : `Created ${id} (${status}).`;
  }

  async #show(id: string): Promise<Bead> {
    const bead = await this.#context.tracker.show(id);
    if (bead === undefined) throw new UsageError(`There is no bead ${id}.`);
    return bead;
  }

  #requireOwn(ids: string[]): void {
    const other = ids.find((id) => id !== this.#bead.id);
    if (other !== undefined)
      throw new UsageError(`Nothing was done: you can change only your own bead, ${this.#bead.id}, and not ${other}.`);
  }
}
