// Schemas for values that people type. A YAML scalar, a variable and a flag all arrive as text, so each reads text.
// Every message continues a sentence that begins with the setting's name.
import * as z from 'zod';
import { UsageError } from '../support/errors.ts';
import { oneLine } from '../support/text.ts';
import { parseDuration } from './duration.ts';
import { maskCredentials } from './mask.ts';
import { nearestName } from './nearest-name.ts';

/** Node fires a timer at once when its delay does not fit 31 bits. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const BOOLEANS = new Map([
  ...['true', 'yes', 'on', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'off', '0'].map((word) => [word, false] as const),
]);

interface Hints {
  /** The nearest of these is suggested. */
  choices?: readonly string[];
  /** A wrong value is not quoted: being malformed, it cannot be masked reliably. */
  isSecret?: boolean;
}

/** `read` gives undefined for input that is not what is `expected`. */
export function field<T>(expected: string, read: (input: unknown) => T | undefined, hints: Hints = {}): z.ZodType<T> {
  const { choices, isSecret } = hints;
  return z.transform((input, context) => {
    const value = read(input);
    if (value !== undefined) return value;
    const guess = choices && typeof input === 'string' ? ` Did you mean ${nearestName(input, choices)}?` : '';
    const problem =
      input === undefined
        ? `is missing: give ${expected}`
        : `must be ${expected}${isSecret ? '' : `, not ${shown(input)}`}`;
    context.issues.push({ code: 'custom', input, message: `${problem}.${guess}` });
    return z.NEVER;
  });
}

/** A single value, which `read` gets without the space around it. */
export function scalar<T>(expected: string, read: (text: string) => T | undefined, hints: Hints = {}): z.ZodType<T> {
  return field(expected, (input) => (isScalar(input) ? read(String(input).trim()) : undefined), hints);
}

export const text = scalar('text', (value) => value);

export const boolean = scalar('true or false', (value) => BOOLEANS.get(value.toLowerCase()));

/** One of `names`, in any letter case. */
export function choice<const Name extends string>(names: readonly Name[]): z.ZodType<Name> {
  const read = (value: string): Name | undefined => names.find((name) => name.toLowerCase() === value.toLowerCase());
  return scalar(`one of ${names.join(', ')}`, read, { choices: names });
}

export function integer(least: number, most?: number): z.ZodType<number> {
  const range = most === undefined ? `of ${least} or more` : `from ${least} to ${most}`;
  return scalar(`a whole number ${range}`, (value) => {
    const number = /^\+?\d+(\.0+)?$/.test(value) ? Number(value) : NaN;
    return number >= least && number <= (most ?? Number.MAX_SAFE_INTEGER) ? number : undefined;
  });
}

export function decimal(least: number): z.ZodType<number> {
  return scalar(`a number of ${least} or more, such as 2.5`, (value) => {
    const number = /^\+?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(value) ? Number(value) : NaN;
    return number >= least && Number.isFinite(number) ? number : undefined;
  });
}

/** Milliseconds that fit a timer. */
export const duration = durationFrom(1);
export const durationOrZero = durationFrom(0);

/** A list of texts. `split` turns a single value into one; a variable may also hold a JSON array. */
export function list(split?: Split): z.ZodType<string[]> {
  return field('a list of texts', (input) => readList(input, split));
}

type Split = (value: string) => string[] | undefined;

export function readList(input: unknown, split: Split = (value) => [value]): string[] | undefined {
  if (Array.isArray(input)) return input.every(isScalar) ? input.map(String) : undefined;
  if (!isScalar(input)) return undefined;
  const value = String(input).trim();
  const items = jsonArray(value);
  if (items) return readList(items);
  return value === '' ? [] : split(value);
}

export function splitOnCommas(value: string): string[] {
  return value
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

/** A mapping whose keys are free text, which the file reader hands over as it was written. */
export function openMapping(input: unknown, read: (value: unknown) => unknown, anyCase = false): unknown {
  if (!(input instanceof Map)) return input;
  const entries = [...(input as Map<unknown, unknown>)].filter(([, value]) => value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [anyCase ? String(key).toLowerCase() : key, read(value)]));
}

/** Reads a flag or a variable, which `subject` names in the error. */
export function readValue<T>(schema: z.ZodType<T>, input: unknown, subject: string): T {
  const result = z.safeParse(schema, input);
  if (result.success) return result.data;
  throw new UsageError(`${subject} ${result.error.issues[0]?.message}`);
}

function durationFrom(leastMs: number): z.ZodType<number> {
  return scalar(`a duration with a unit, such as 90s or 1h30m, from ${leastMs}ms to 24d`, (value) => {
    const ms = parseDuration(value) ?? NaN;
    return ms >= leastMs && ms <= LONGEST_TIMER_MS ? ms : undefined;
  });
}

function jsonArray(value: string): unknown[] | undefined {
  try {
    return value.startsWith('[') ? (JSON.parse(value) as unknown[]) : undefined;
  } catch {
    // A shell command may begin with a bracket too.
    return undefined;
  }
}

function isScalar(input: unknown): input is string | number | boolean {
  // No path, argument or variable can hold a NUL.
  return typeof input === 'string' ? !input.includes('\0') : typeof input === 'number' || typeof input === 'boolean';
}

function shown(input: unknown): string {
  if (typeof input !== 'object') return JSON.stringify(oneLine(maskCredentials(String(input as string)), 80));
  if (!Array.isArray(input)) return input === null ? 'nothing' : 'a mapping (put text with ": " or "{" in quotes)';
  const odd: unknown = input.find((item) => !isScalar(item));
  if (Array.isArray(odd)) return 'a list of lists';
  return odd === undefined ? oneLine(maskCredentials(JSON.stringify(input)), 200) : `a list that holds ${shown(odd)}`;
}
