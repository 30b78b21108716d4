/** `waiting` ends by itself, as after a usage limit. `paused` ends with `atari resume`. */
export type DrainState = 'idle' | 'working' | 'waiting' | 'paused' | 'stopping' | 'stopped';

/** How an attempt ended. Only `failed` and `released` count against the bead. */
export type AttemptResult = 'landed' | 'failed' | 'released' | 'asked' | 'waiting' | 'interrupted' | 'unlanded';

export type SessionPurpose = 'work' | 'continue' | 'follow_up' | 'repair' | 'recheck' | 'review';

/** An event as its producer writes it. Text fields hold foreign text as it came: sanitise them for display. */
export type EventBody =
  | { type: 'drain.start'; branch: string; workers: number; gates: string[] }
  | { type: 'drain.stop'; reason: string; landed: number; cost_usd: number; cost_guessed?: boolean; exit_code: number }
  | { type: 'drain.state_changed'; from: DrainState; to: DrainState; reason?: string; until?: string }
  | { type: 'iteration.start'; bead_id: string; title: string; priority: number; attempt: number }
  | {
      type: 'iteration.end';
      bead_id: string;
      result: AttemptResult;
      reason?: string;
      retry_at?: string;
      cost_usd: number;
      duration_ms: number;
    }
  | {
      type: 'session.start';
      bead_id: string;
      purpose: SessionPurpose;
      agent: string;
      session_id: string;
      model: string;
      /** From 1. */
      worker?: number;
    }
  | {
      type: 'session.end';
      bead_id: string;
      agent?: string;
      end: string;
      turns: number;
      cost_usd: number;
      cost_guessed?: boolean;
      duration_ms: number;
    }
  | { type: 'session.timeout'; bead_id: string; agent?: string; timeout_ms: number }
  | { type: 'claude.text'; bead_id: string; agent?: string; text: string }
  /** `summary` is the part of the input that a person wants to see, such as the command or the file. */
  | {
      type: 'claude.tool_use';
      bead_id: string;
      agent?: string;
      tool_id: string;
      tool: string;
      summary: string;
      input: string;
      /** What it writes to a file, as lines that start with `-`, `+` or a space. */
      diff?: string;
    }
  | { type: 'claude.tool_result'; bead_id: string; agent?: string; tool_id: string; is_error: boolean; content: string }
  | { type: 'turn.complete'; bead_id: string; turn: number; cost_usd: number; cost_guessed?: boolean }
  /** A run on several beads at once names them in `bead_ids` only. With none, it tested the landing branch. */
  | {
      type: 'gate.end';
      bead_id?: string;
      bead_ids: string[];
      commit: string;
      passed: boolean;
      command?: string;
      output?: string;
      /** For a while, it holds the whole output, of which `output` is the end. */
      output_file?: string;
      duration_ms: number;
    }
  /** A gate failed and passed on one tree. `output` is that of the failure. */
  | { type: 'gate.flaky'; bead_ids: string[]; command: string; output?: string }
  | { type: 'bead.changed'; bead_id: string; title: string; status: string; old_status?: string }
  /** `commit` is absent when the bead closed without a change. */
  | {
      type: 'bead.landed';
      bead_id: string;
      title: string;
      branch: string;
      commit?: string;
      gated: boolean;
      summary?: string;
    }
  | { type: 'bead.abandoned'; bead_id: string; attempts: number; reason: string }
  | { type: 'bead.question'; bead_id: string; question: string }
  /** Its work has passed the gates, and waits for a person or a forge. `held` says that a check was unsure of it. */
  | { type: 'bead.waiting'; bead_id: string; reason: string; needs_approval: boolean; held: boolean }
  /** `commit` is the revert. */
  | { type: 'bead.undone'; bead_id: string; title: string; branch: string; commit?: string }
  /** The bead's agent has filed another. */
  | { type: 'bead.filed'; bead_id: string; filed_id: string; title: string }
  | { type: 'epic.closed'; bead_id: string; title: string }
  /** News that is about no one bead, such as of remote workers. */
  | { type: 'notice'; message: string }
  | { type: 'error'; bead_id?: string; message: string; needs_person?: boolean };

export type EventSource = 'atari' | 'claude' | 'tracker';

/** One line of `paths.log`. `timestamp` is RFC 3339 in UTC. */
export type AtariEvent = EventBody & { timestamp: string; source: EventSource; bead_id?: string };
