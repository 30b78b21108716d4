// What goes into one Claude Code session and what comes out. All of it is plain JSON.

export type JsonSchema = Record<string, unknown>;

/** Works in a workspace with the user's own Claude settings, skills, agents and MCP servers. */
export interface CoderProfile {
  kind: 'coder';
  /** Added to Claude Code's own system prompt. */
  instructions: string;
  extraArgs: string[];
}

/**
 * Reads one folder of untrusted data and nothing else, with exactly `tools`, and obeys no settings. Bash has a scratch
 * folder (`$TMPDIR`), no network and no home folder; list it only where the sandbox works.
 */
export interface ReaderProfile {
  kind: 'reader';
  /** The whole system prompt. Sessions that share it and `tools` share a prompt cache. */
  systemPrompt: string;
  tools: string[];
  permissionMode: 'default' | 'acceptEdits' | 'dontAsk' | 'plan';
}

/** A tool of the MCP server `atari`. Calls go to the coordinator, which checks the input. */
export interface ToolSpec {
  name: string;
  description: string;
  inputSchema: JsonSchema;
}

export interface SessionSpec {
  profile: CoderProfile | ReaderProfile;
  /** The first message of a new session. It reaches the model as it is: `@path` and `/command` stay text. */
  prompt: string;
  /** Continues a session with this message. If that session no longer exists, a new one starts from `prompt`. */
  resume?: { sessionId: string; prompt: string };
  /** Keeps Claude Code's transcript, without which a session cannot be resumed. */
  resumable: boolean;
  model?: string;
  maxTurns?: number;
  /** The session ends after this long without a reply or a tool result. */
  idleTimeoutMs: number;
  tools?: ToolSpec[];
  /** Asks for structured output (JSON Schema draft 7). A wrong answer is sent back up to `repairAttempts` times. */
  answer?: { schema: JsonSchema; repairAttempts: number };
  /** Also reports text while it is being written. */
  streamText?: boolean;
}

/** Credentials are already removed from every text. */
export type SessionEvent =
  | { type: 'started'; sessionId: string; model: string }
  | { type: 'text'; text: string }
  | { type: 'text_delta'; text: string }
  | { type: 'tool_use'; id: string; tool: string; input: unknown }
  | { type: 'tool_result'; id: string; isError: boolean; text: string }
  /** A reply began to arrive. After the first, the prompt is in the provider's cache. */
  | { type: 'reply'; turn: number };

/** The session waits for the coordinator's reply to each of these. */
export type SessionRequest =
  | { type: 'tool'; name: string; input: unknown }
  /** `br` or `bd` was called in the agent's shell. */
  | { type: 'shim'; args: string[] }
  /** An answer that fits the schema. Unless the reply is ok, its text goes back to the model. */
  | { type: 'answer'; value: unknown }
  /** Money spent since the last such request. Unless the reply is ok, no further model request is made. */
  | { type: 'spend'; usd: number };

export interface SessionReply {
  ok: boolean;
  text: string;
}

export interface SessionLink {
  /** Aborting stops the session at once. Its outcome still arrives, as `cancelled`. */
  signal: AbortSignal;
  /** Must not throw. */
  onEvent(event: SessionEvent): void;
  ask(request: SessionRequest): Promise<SessionReply>;
}

/** A failure that is not the work's fault. `message` says what happened and what to do. */
export interface Outage {
  /** `machine` is trouble with a disk, git or the tracker, which may pass by itself. */
  cause: 'usage_limit' | 'overloaded' | 'login' | 'billing' | 'model' | 'setup' | 'environment' | 'machine';
  message: string;
  /** For a usage limit: when it ends, in milliseconds since the epoch. */
  resetsAt?: number;
}

export type SessionEnd =
  /** If an answer was asked for, `answer` is there and the coordinator accepted it. */
  | { kind: 'finished'; text: string; answer?: unknown }
  /** No acceptable answer came. `lastAnswer` is the last one that fitted the schema but was sent back. */
  | { kind: 'no_answer'; message: string; lastAnswer?: unknown }
  | { kind: 'max_turns' }
  | { kind: 'timeout' }
  | { kind: 'budget' }
  | { kind: 'cancelled' }
  /** The provider declined the request. */
  | { kind: 'refused'; message: string }
  | { kind: 'outage'; outage: Outage }
  | { kind: 'failed'; message: string };

export interface Denial {
  tool: string;
  /** Names the call, and the setting that would allow it. */
  advice: string;
}

export interface SessionOutcome {
  end: SessionEnd;
  sessionId?: string;
  /** The sum of this run's `spend` requests, which have booked it already. */
  costUsd: number;
  turns: number;
  denials: Denial[];
}
