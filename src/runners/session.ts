// What goes into one session and what comes out, whichever agent runs it. All of it is plain JSON.
import type { AgentName } from '../config/agents.ts';
import type { Config } from '../config/schema.ts';

export type JsonSchema = Record<string, unknown>;

/** Works in a workspace with the user's own settings, skills and MCP servers. */
export interface CoderProfile {
  kind: 'coder';
  /** By default `claude`. */
  agent?: AgentName;
  /** Added to the agent's own system prompt. */
  instructions: string;
  /** For Claude Code only. */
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
  /** By default `auto`, which is `api` wherever the login may be used there. */
  runner?: 'auto' | 'api' | 'claude-code';
  /** Its name on the machine that runs the session. By default `anthropic`, which is the Claude login. */
  provider?: string;
}

/** A tool of atari's own. Calls go to the coordinator, which checks the input. */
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
  /** Keeps the agent's transcript, without which a session cannot be resumed. */
  resumable: boolean;
  model?: string;
  /** How hard the model thinks. By default, as its provider or the user's settings have it. */
  effort?: 'low' | 'medium' | 'high' | 'xhigh' | 'max';
  /** Filled in by the executor. A job from another machine brings its own, which win. */
  prices?: Config['prices'];
  maxTurns?: number;
  /** Before each of the last `turnsLeft` requests that `maxTurns` allows, the model is told how many are left, and `text`. */
  wrapUp?: { turnsLeft: number; text: string };
  /** The session ends after this long without a reply or a tool result. */
  idleTimeoutMs: number;
  tools?: ToolSpec[];
  /** Asks for structured output (JSON Schema draft 7). A wrong answer is sent back up to `repairAttempts` times. */
  answer?: { schema: JsonSchema; repairAttempts: number };
  /** Also reports text while it is being written. */
  streamText?: boolean;
}

/** Where a session's requests go. `host` is null when a cloud's own settings decide it. */
export interface Destination {
  provider: string;
  host: string | null;
}

/** Credentials are already removed from every text, and paths in the session's folder are relative to it. */
export type SessionEvent =
  /** `agent` is `claude`, `codex` or, for a reader in our own process, `api`. */
  | { type: 'started'; agent: string; sessionId: string; model: string; sentTo?: Destination }
  | { type: 'text'; text: string }
  | { type: 'text_delta'; text: string }
  /** `tool` is the plain name, such as `Bash` or `close_bead`, and `summary` is one line for a person. */
  | { type: 'tool_use'; id: string; tool: string; summary: string; input: unknown }
  | { type: 'tool_result'; id: string; isError: boolean; text: string }
  /** A tool showed the model these lines, counted from 1. For an empty file, `to` is 0. */
  | { type: 'file_read'; path: string; from: number; to: number }
  /** A request failed, and is sent again at `until`, in milliseconds since the epoch. */
  | { type: 'waiting'; message: string; until: number }
  /** A reply began to arrive. After the first, the prompt is in the provider's cache. */
  | { type: 'reply'; turn: number };

/** `input` counts neither what was read from the provider's cache nor what was written to it. */
export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWriteHour?: number;
}

/** The session waits for the coordinator's reply to each of these. */
export type SessionRequest =
  | { type: 'tool'; name: string; input: unknown }
  /** `br` or `bd` was called in the agent's shell. */
  | { type: 'shim'; args: string[] }
  /** An answer that fits the schema. Unless the reply is ok, its text goes back to the model. */
  | { type: 'answer'; value: unknown }
  /**
   * Money spent since the last such request. It is `guessed` if a price or a count of tokens was. Unless the reply is ok,
   * no further model request is made. The text of an ok reply is a person's: it reaches the model before its next
   * request, and a session that was about to finish goes on for it.
   */
  | { type: 'spend'; usd: number; tokens: Tokens; guessed: boolean };

export interface SessionReply {
  ok: boolean;
  text: string;
  /** For `spend`: what the tightest budget has left. With it, subagents that run side by side cannot all overrun it. */
  leftUsd?: number;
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
  /** With `tooLarge`, the prompt does not fit in the model's context. */
  | { kind: 'failed'; message: string; tooLarge?: boolean };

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
  /** Summed in the same way. Both are absent when no agent reported an end. */
  tokens?: Tokens;
  guessed?: boolean;
  /** A person's text that came too late to reach the model. */
  unheard?: string;
  turns: number;
  denials: Denial[];
}
