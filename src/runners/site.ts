import type { Access } from '../sandbox/access.ts';

/** Where on this machine a session runs. */
export interface Site {
  cwd: string;
  /** For a coder. A reader's confinement is always the same. */
  project?: Access & {
    /** The user's checkout, whose agent settings, skills and MCP servers apply. */
    configRoot: string;
    /** How long a gate may run. The agent's commands may run as long. */
    commandTimeoutMs: number;
  };
}
