export const EXIT = { done: 0, unexpected: 1, usage: 2, budget: 3, findings: 4, incomplete: 5 } as const;

/** Bad usage, input, config or login. The message names the place and the fix; it is printed without a stack. */
export class UsageError extends Error {
  override name = 'UsageError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for a failed call, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error ? (error as NodeJS.ErrnoException).code : undefined;
}
