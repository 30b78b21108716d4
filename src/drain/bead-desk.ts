// Answers an agent's requests about beads, made through the MCP server `atari` or through the br and bd shims.
import * as z from 'zod';
import type { SessionReply, SessionRequest } from '../runners/session.ts';
import { messageOf, UsageError } from '../support/errors.ts';
import { beadJson, formatBeads, listBeads, parseShimCall, type ShimCall } from '../tracker/shim.ts';
import type { Bead, NewBead } from '../tracker/tracker.ts';
import { parseToolCall } from './bead-tools.ts';
import type { DrainContext } from './context.ts';
import type { Verdict } from './state-format.ts';

const LIST_LIMIT = 200;

export class BeadDesk {
  readonly #context: DrainContext;
  readonly #bead: Bead;
  readonly #decide: (verdict: Verdict) => Promise<void>;

  constructor(context: DrainContext, bead: Bead, decide: (verdict: Verdict) => Promise<void>) {
    this.#context = context;
    this.#bead = bead;
    this.#decide = decide;
  }

  async answer(request: SessionRequest): Promise<SessionReply> {
    try {
      if (request.type !== 'tool' && request.type !== 'shim') throw new UsageError('No answer was asked for.');
      const call =
        request.type === 'tool'
          ? parseToolCall(request.name, request.input, this.#bead.id)
          : parseShimCall(request.args);
      return { ok: true, text: await this.#carryOut(call) };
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
