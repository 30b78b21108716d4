import { type Document, isAlias, isMap, isScalar } from 'yaml';
import type * as z from 'zod';
import { messageOf, UsageError } from '../support/errors.ts';
import { readUserFile } from '../support/files.ts';
import { oneLine } from '../support/text.ts';
import { maskCredentials } from './mask.ts';
import { nearestName, typosBetween } from './nearest-name.ts';
import { keysOf, leavesOf } from './schema-keys.ts';
import { parseYaml } from './yaml-syntax.ts';

export interface YamlFile<T> {
  value: T;
  /** The values that the file itself sets, as written, by their dotted key. */
  written: Map<string, unknown>;
  /** `file:line` of a dotted key, for messages. */
  placeOf(key: string): string;
}

/**
 * Reads a YAML file that a person wrote. A missing file gives undefined; a wrong one throws a `UsageError` with the
 * file, the line and the nearest valid name. `what` names the file in errors.
 *
 * Every scalar reaches the schema as text, so that `1.10` or `no` stay what was typed: build the schema from
 * `fields.ts`, not from `z.number()` or `z.boolean()`. Keys match in any letter case, unknown keys are refused, and a
 * key without a value is left out.
 */
export function readYamlFile<T>(path: string, schema: z.ZodType<T>, what: string): YamlFile<T> | undefined {
  const source = readUserFile(path, what);
  if (source === undefined) return undefined;
  const { document, placeAt } = parseYaml(source, path);
  const placeOf = (key: string): string => placeAt(offsetsOf(document, key.split('.'))[0] ?? 0);
  const written = new Map<string, unknown>();

  function tidy(input: unknown, expected: z.core.$ZodType, parents: string[]): unknown {
    const keys = keysOf(expected);
    if (!keys) {
      written.set(parents.join('.'), input);
      return input;
    }
    if (!(input instanceof Map)) {
      const subject = parents.join('.') || `the ${what}`;
      const example = `${[...keys.keys()][0]}: …`;
      throw new UsageError(`${placeOf(parents.join('.'))}: ${subject} must hold settings, such as "${example}".`);
    }
    const tidied: Record<string, unknown> = {};
    for (const [typed, value] of input as Map<unknown, unknown>) {
      const [name = typeof typed === 'string' ? typed : '(not a name)', child] =
        [...keys].find(([known]) => sameName(known, typed)) ?? [];
      const key = [...parents, name];
      const [first = 0, second] = offsetsOf(document, key);
      if (!child) throw new UsageError(`${placeAt(first)}: ${unknownKey(key, [...keys.keys()], schema)}`);
      if (second !== undefined) {
        throw new UsageError(`${placeAt(second)}: ${key.join('.')} is already set at ${placeAt(first)}. Keep one.`);
      }
      if (value !== null) tidied[name] = tidy(value, child, key);
    }
    return tidied;
  }

  const input = tidy(contentOf(document, path) ?? new Map(), schema, []);
  // Compiling a parser takes longer than the one parse that it would speed up.
  const result = schema.safeParse(input, { jitless: true });
  if (result.success) return { value: result.data, written, placeOf };
  const problems = result.error.issues.map((issue) => {
    const key = issue.path.join('.');
    return `${placeOf(key)}: ${key}${/^[a-z]/.test(issue.message) ? '' : ':'} ${issue.message}`;
  });
  throw new UsageError(problems.slice(0, 10).join('\n'));
}

function contentOf(document: Document, path: string): unknown {
  try {
    return document.toJS({ mapAsMap: true });
  } catch (error) {
    throw new UsageError(
      `${path}: cannot expand its aliases (${oneLine(messageOf(error), 200)}). Write the values out.`,
    );
  }
}

/** Where a key is written: twice if it is repeated. For a key that is not there, where its nearest parent is. */
function offsetsOf(document: Document, key: string[]): number[] {
  let node: unknown = document.contents;
  let offsets: number[] = [];
  for (const name of key) {
    if (isAlias(node)) node = node.resolve(document);
    const pairs = isMap(node) ? node.items.filter((pair) => isScalar(pair.key) && sameName(name, pair.key.value)) : [];
    if (pairs.length === 0) break;
    offsets = pairs.map((pair) => (isScalar(pair.key) ? (pair.key.range?.[0] ?? 0) : 0));
    node = pairs[0]?.value;
  }
  return offsets;
}

function sameName(name: string, typed: unknown): boolean {
  return typeof typed === 'string' && typed.toLowerCase() === name.toLowerCase();
}

/** A key is either misspelt, or right but in the wrong section, as after a slip in indentation. */
function unknownKey(key: string[], siblings: string[], schema: z.core.$ZodType): string {
  const typed = key.at(-1) ?? '';
  const sibling = nearestName(typed, siblings) ?? '';
  const everyKey = [...(keysOf(schema)?.keys() ?? []), ...leavesOf(schema).map(([leaf]) => leaf)];
  const misplaced = everyKey.find((known) => `.${known}`.endsWith(`.${typed.toLowerCase()}`));
  const problem = `unknown key ${oneLine(maskCredentials(key.join('.')), 80)}.`;
  if (misplaced === undefined || typosBetween(typed, sibling) <= 2) {
    return `${problem} Did you mean ${[...key.slice(0, -1), sibling].join('.')}?`;
  }
  const section = misplaced.split('.').at(-2);
  return `${problem} Did you mean ${misplaced}? It goes ${section ? `indented under "${section}:"` : 'unindented'}.`;
}
