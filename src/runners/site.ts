import type { Confinement } from '../sandbox/policy.ts';

/** Where on this machine a session runs. */
export interface Site {
  cwd: string;
  /** For a coder. A reader's confinement is always the same. */
  project?: {
    /** The user's checkout, whose agent settings, skills and MCP servers apply. */
    configRoot: string;
    /** Undefined when the sandbox is off. */
    confinement: Confinement | undefined;
    /** Added to the agent's shell. */
    shellEnv: Record<string, string>;
    /** How long a gate may run. The agent's commands may run as long. */
    commandTimeoutMs: number;
  };
}
