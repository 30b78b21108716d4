export const ROTATION = { max_size_mb: 1, max_backups: 0, max_age_days: 7, compress: true };

/** An event that is known by its number, padded to about `bytes`. */
export function numbered(turn: number, bytes = 0, bead_id = 'b-1') {
  const head = { type: 'turn.complete', timestamp: '2026-01-01T00:00:00.000Z', source: 'claude' };
  return { ...head, bead_id, turn, cost_usd: 0, padding: 'é'.repeat(bytes / 2) };
}
