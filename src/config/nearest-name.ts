import { distance } from 'fastest-levenshtein';

/** The name that was most likely meant. */
export function nearestName(typed: string, names: readonly string[]): string | undefined {
  return names.toSorted((a, b) => typosBetween(typed, a) - typosBetween(typed, b))[0];
}

export function typosBetween(typed: string, name: string): number {
  return distance(typed.slice(0, 100).toLowerCase(), name.toLowerCase());
}
