/** The coding agents that can work on a bead. */
export const AGENTS = ['claude', 'codex'] as const;

export type AgentName = (typeof AGENTS)[number];
