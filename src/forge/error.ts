import { UsageError } from '../support/errors.ts';

/** The forge is away or limits our requests. It passes by itself, and a write may or may not have been made. */
export class ForgeOutage extends UsageError {
  /** When a rate limit ends, in milliseconds since the epoch. */
  readonly resetsAt: number | undefined;

  constructor(message: string, resetsAt?: number) {
    super(message);
    this.resetsAt = resetsAt;
  }
}

/** The forge has understood a request and said no. */
export class ForgeRefusal extends UsageError {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

/** For `catch`: turns a refusal with one of these statuses into undefined. */
export function allowing(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ForgeRefusal && statuses.includes(error.status)) return undefined;
    throw error;
  };
}
