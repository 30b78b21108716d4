import type { Config } from '../../config/schema.ts';
import type { SessionSpec } from '../../runners/session.ts';
import type { AgentChoice } from './choice.ts';
import { promptText } from './prompt.ts';
import { BEAD_TOOLS } from './tools.ts';

/** A session that works on a bead, less its prompts. */
export function coderSession(
  { claude }: Pick<Config, 'claude'>,
  { agent, model }: AgentChoice,
  maxTurns = claude.max_turns,
): Omit<SessionSpec, 'prompt'> {
  return {
    profile: { kind: 'coder', agent, instructions: promptText('instructions'), extraArgs: claude.extra_args },
    model,
    resumable: true,
    maxTurns: maxTurns || undefined,
    idleTimeoutMs: claude.timeout,
    tools: BEAD_TOOLS,
  };
}
