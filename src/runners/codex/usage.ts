import { tokensBeyond } from '../claude-code/reported-usage.ts';
import { addTokens, NO_TOKENS } from '../meter.ts';
import type { Tokens } from '../session.ts';
import type { CodexUsage } from './protocol.ts';

/** Codex reports a reply's usage at once, and again in its thread's total after the reply's calls. Each counts once. */
export class ThreadUsage {
  readonly #counted = new Map<string, Tokens>();

  /** Only a thread that this process started has this report. */
  ofReply(thread: string, usage: CodexUsage | null): Tokens {
    const tokens = usage === null ? NO_TOKENS : tokensOf(usage);
    this.#counted.set(thread, addTokens(this.#counted.get(thread) ?? NO_TOKENS, tokens));
    return tokens;
  }

  /** What has not been counted yet. The total of a resumed thread includes its earlier runs. */
  ofTotal(thread: string, { total, last }: { total: CodexUsage; last: CodexUsage }): Tokens {
    const counted = this.#counted.get(thread);
    this.#counted.set(thread, tokensOf(total));
    return counted === undefined ? tokensOf(last) : tokensBeyond(tokensOf(total), counted);
  }
}

export function isCounted({ input, output, cacheRead, cacheWrite }: Tokens): boolean {
  return input + output + cacheRead + cacheWrite > 0;
}

function tokensOf(usage: CodexUsage): Tokens {
  const { inputTokens, cachedInputTokens: cacheRead, cacheWriteInputTokens: cacheWrite, outputTokens: output } = usage;
  return { input: Math.max(0, inputTokens - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
}
