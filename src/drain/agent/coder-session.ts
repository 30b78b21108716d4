import type { Config } from '../../config/schema.ts';
import type { SessionSpec } from '../../runners/session.ts';
import { promptText } from './prompt.ts';
import { BEAD_TOOLS } from './tools.ts';

/** A session that works on a bead, less its prompts. */
export function coderSession(
  { claude }: Pick<Config, 'claude'>,
  maxTurns = claude.max_turns,
): Omit<SessionSpec, 'prompt'> {
  return {
    profile: { kind: 'coder', instructions: promptText('instructions'), extraArgs: claude.extra_args },
    resumable: true,
    maxTurns: maxTurns || undefined,
    idleTimeoutMs: claude.timeout,
    tools: BEAD_TOOLS,
  };
}
