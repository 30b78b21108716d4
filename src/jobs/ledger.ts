/** What a session is taken to cost until one of its kind has finished. */
const FIRST_ESTIMATE_USD = 0.5;

/** The cost of one piece of work that is under way. */
export interface BudgetReservation {
  /** Books money that is spent. False when the budget allows no further request. */
  book(usd: number): boolean;
  /** Only work that ran to its end says what such work costs. */
  close(finished: boolean): void;
}

/** Books every reply against a limit, and admits only as much work as the rest of the budget is likely to finish. */
export class Ledger {
  /** 0 is no limit. */
  readonly limitUsd: number;
  #spentUsd: number;
  readonly #open = new Set<{ kind: string; usd: number }>();
  readonly #finished = new Map<string, { count: number; usd: number }>();

  constructor(limitUsd: number, spentUsd = 0) {
    this.limitUsd = limitUsd;
    this.#spentUsd = spentUsd;
  }

  get spentUsd(): number {
    return this.#spentUsd;
  }

  get exhausted(): boolean {
    return this.limitUsd > 0 && this.#spentUsd >= this.limitUsd;
  }

  /** Whether work of this kind may start now. If not, and the budget is not exhausted, ask again when a reservation closes. */
  admits(kind: string): boolean {
    if (this.exhausted) return false;
    if (this.limitUsd === 0 || this.#open.size === 0) return true;
    let needed = this.#estimate(kind);
    for (const reservation of this.#open)
      needed += Math.max(this.#estimate(reservation.kind) - reservation.usd, reservation.usd / 4);
    return this.#spentUsd + needed <= this.limitUsd;
  }

  open(kind: string): BudgetReservation {
    const reservation = { kind, usd: 0 };
    this.#open.add(reservation);
    return {
      book: (usd) => {
        reservation.usd += usd;
        this.#spentUsd += usd;
        return !this.exhausted;
      },
      close: (finished) => {
        if (!this.#open.delete(reservation) || !finished) return;
        const { count, usd } = this.#finished.get(kind) ?? { count: 0, usd: 0 };
        this.#finished.set(kind, { count: count + 1, usd: usd + reservation.usd });
      },
    };
  }

  #estimate(kind: string): number {
    const finished = this.#finished.get(kind);
    return finished === undefined ? FIRST_ESTIMATE_USD : finished.usd / finished.count;
  }
}
