import type { SessionEvent, SessionLink, SessionReply, SessionRequest } from '../runners/session.ts';
import { parseShimCall } from '../tracker/shim.ts';

/** What a workspace holds at one moment. */
export interface WorkspaceView {
  /** Tells the agent what will not land. `needsAction` is false if that is only the usual output. */
  describeUnlanded(): Promise<{ text: string; needsAction: boolean }>;
  /** Changes when a file that would land changes. */
  hashFiles(): Promise<string>;
}

const ENDING_TOOLS = new Map<string, 'close' | 'release'>([
  ['close_bead', 'close'],
  ['release_bead', 'release'],
  ['ask', 'release'],
]);

/** Follows how an agent ends its work, and uses the reply to a close, which costs no request, to name what will not land. */
export class SessionEnding {
  /** The agent has handed its bead back. */
  released = false;
  readonly #link: SessionLink;
  readonly #workspace: WorkspaceView;
  #closed: { hash: string; usedTools: boolean } | undefined;

  constructor(link: SessionLink, workspace: WorkspaceView) {
    this.#link = link;
    this.#workspace = workspace;
  }

  async ask(request: SessionRequest): Promise<SessionReply> {
    const { kind, json } = readRequest(request);
    if (kind !== 'close') {
      const reply = await this.#link.ask(request);
      if (kind === 'release' && reply.ok) [this.released, this.#closed] = [true, undefined];
      return reply;
    }
    // A broken workspace must not fail the close: saving mends it, and finds what is missed here.
    const [reply, remark, hash] = await Promise.all([
      this.#link.ask(request),
      json ? undefined : this.#workspace.describeUnlanded().catch(() => undefined),
      this.#workspace.hashFiles().catch(() => undefined),
    ]);
    if (reply.ok) {
      this.released = false;
      // Changes that the remark asks for belong to the close. The rest of a shell command may follow `br close`.
      this.#closed =
        hash === undefined || remark?.needsAction ? undefined : { hash, usedTools: request.type === 'shim' };
    }
    return remark?.text ? { ...reply, text: `${reply.text}\n\n${remark.text}` } : reply;
  }

  notice({ type }: SessionEvent): void {
    if (type === 'tool_use' && this.#closed !== undefined) this.#closed.usedTools = true;
  }

  /** Call when the session is over, before its work is saved. */
  async changedAfterClose(): Promise<boolean> {
    const closed = this.#closed;
    return closed?.usedTools === true && closed.hash !== (await this.#workspace.hashFiles().catch(() => closed.hash));
  }
}

/** A reply in JSON has no room for a remark. */
function readRequest(request: SessionRequest): { kind?: string; json: boolean } {
  if (request.type === 'shim') return parseShimCall(request.args);
  return { kind: request.type === 'tool' ? ENDING_TOOLS.get(request.name) : undefined, json: false };
}
