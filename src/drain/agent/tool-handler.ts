import * as z from 'zod';
import type { SessionReply, SessionRequest } from '../../runners/session.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { beadJson, formatBeads, listBeads, parseShimCall } from '../../tracker/shim.ts';
import { type Bead, type NewBead, requireBead } from '../../tracker/tracker.ts';
import type { AgentDecision } from '../bead/record.ts';
import type { Publisher, TrackerReader } from '../publisher.ts';
import type { StateStore } from '../state/store.ts';
import { type BeadCall, parseToolCall } from './tools.ts';

const LIST_LIMIT = 200;

export interface ToolHandlerParts {
  tracker: TrackerReader;
  publisher: Publisher;
  store: StateStore;
  /** The status of a bead that an agent files. */
  discovered: string;
}

/** Answers an agent's requests about beads, made through atari's tools or through the br and bd shims. */
export class BeadToolHandler {
  readonly #parts: ToolHandlerParts;

  constructor(parts: ToolHandlerParts) {
    this.#parts = parts;
  }

  async answer(own: Bead, request: SessionRequest): Promise<SessionReply> {
    try {
      if (request.type !== 'tool' && request.type !== 'shim') throw new UsageError('No answer was asked for.');
      const call =
        request.type === 'tool' ? parseToolCall(request.name, request.input, own.id) : parseShimCall(request.args);
      return { ok: true, text: await this.#carryOut(own, call) };
    } catch (error) {
      return { ok: false, text: error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error) };
    }
  }

  async #carryOut(own: Bead, call: BeadCall): Promise<string> {
    const { tracker, publisher, store } = this.#parts;
    const decide = (decision: AgentDecision): Promise<void> => store.apply(own.id, { kind: 'decided', decision });
    const done = (status: string, message: string): string =>
      call.json ? formatBeads([{ ...own, status }], true) : message;
    switch (call.kind) {
      case 'ready':
        return formatBeads([{ ...own, status: 'open' }], call.json);
      case 'list': {
        const backlog = await tracker.read();
        return formatBeads(listBeads(backlog, { ...call, limit: call.limit ?? LIST_LIMIT }), call.json, backlog.beads);
      }
      case 'show': {
        const beads = await Promise.all(call.ids.map((id) => requireBead(tracker, id)));
        return formatBeads(beads, call.json, (await tracker.read()).beads);
      }
      case 'claim':
        requireOwn(own, [call.id]);
        return done('in_progress', `${own.id} is yours.`);
      case 'close':
        requireOwn(own, call.ids);
        await decide({ kind: 'close', text: call.reason, subject: call.subject });
        return done('closed', `${own.id} will close once your work has passed the gates and landed. You can stop now.`);
      case 'release':
        requireOwn(own, [call.id]);
        await decide({ kind: 'release', text: call.reason });
        return done('open', `${own.id} is given back, and your work is kept. You can stop now.`);
      case 'ask':
        await decide({ kind: 'ask', text: call.question });
        return 'Your question goes to a person when you stop, and your work is kept. Stop now, without another tool call.';
      case 'comment':
        requireOwn(own, [call.id]);
        await publisher.comment(own.id, call.text);
        return done('in_progress', 'Noted.');
      case 'create':
        return this.#create(own, call.bead, call);
      case 'noop':
        return call.text;
      case 'unsupported':
        throw new UsageError(call.text);
    }
  }

  async #create(own: Bead, bead: NewBead, { json, idOnly }: { json: boolean; idOnly: boolean }): Promise<string> {
    const { tracker, publisher, discovered: status } = this.#parts;
    const dependencies = bead.dependencies ?? [];
    const linked = bead.parent === own.id || dependencies.some(({ id }) => id === own.id);
    const origin = linked ? [] : [{ id: own.id, type: 'discovered-from' }];
    const id = await publisher.create(own.id, { ...bead, status, dependencies: [...dependencies, ...origin] });
    if (id === undefined)
      return 'This is kept with the security finding and not in the tracker, which may be published.';
    if (idOnly) return id;
    return json ? JSON.stringify(beadJson(await requireBead(tracker, id))) : `Created ${id} (${status}).`;
  }
}

function requireOwn(own: Bead, ids: string[]): void {
  const other = ids.find((id) => id !== own.id);
  if (other !== undefined)
    throw new UsageError(`Nothing was done: you can change only your own bead, ${own.id}, and not ${other}.`);
}
