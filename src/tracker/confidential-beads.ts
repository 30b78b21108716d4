import type { Bead } from './tracker.ts';

/** Beads whose subject may not be published: the audit's findings. What is said about them is kept elsewhere. */
export interface ConfidentialBeads {
  includes(bead: Bead): boolean;
  /** Why one of them cannot be worked on this machine. */
  waitReason(bead: Bead): string | undefined;
  /** Added to the agent's prompt. */
  brief(bead: Bead): string;
  /** Stores text that would otherwise be a comment on the bead. */
  keep(bead: Bead, text: string): void;
}
