import { parseArgs } from 'node:util';
import { splitList } from './flag-values.ts';

/** The flags of br and bd that take a value, with their one-letter forms. */
const VALUE_FLAGS = `
  title description:d body design acceptance acceptance-criteria notes append-notes
  type:t priority:p status:s assignee:a parent external-ref deps reason:r message:m
  label:l labels label-any add-label remove-label set-labels limit:n title-contains id
  comment text until defer due file body-file format sort estimate:e owner
  actor author session db lock-timeout directory:C`;
const SWITCHES = 'help:h version:V quiet:q verbose:v force:f unassigned:u';

/** They concern the real program's storage, bookkeeping or output, and change nothing that is asked of us. */
const HARMLESS = wordsOf(`
  json robot format quiet verbose no-color force silent suggest-next continue
  actor author owner estimate session db directory lock-timeout allow-stale sandbox
  no-daemon no-db no-auto-flush no-auto-import`);

/** The arguments of one call. It notes which flags were read, so that a write can refuse to drop the others. */
export class ShimArgs {
  readonly words: string[];
  readonly #flags: Record<string, (string | boolean)[] | undefined>;
  readonly #read = new Set<string>();

  constructor(args: string[]) {
    const declare = (type: 'string' | 'boolean') => (spec: string) => {
      const [name = '', short] = spec.split(':');
      return [name, { type, multiple: true, ...(short && { short }) }] as const;
    };
    const options = Object.fromEntries([
      ...wordsOf(VALUE_FLAGS).map(declare('string')),
      ...wordsOf(SWITCHES).map(declare('boolean')),
    ]);
    // No flag has a blank in its name, so such an argument is text, as a Markdown list is. NUL hides its dash.
    const guarded = args.map((arg) => (/^-[^=]*\s/.test(arg) ? `\0${arg}` : arg));
    const { values, positionals } = parseArgs({ args: guarded, options, strict: false });
    const restore = <T>(value: T): T | string => (typeof value === 'string' ? value.replace(/^\0/, '') : value);
    this.words = positionals.map(restore);
    const flags = Object.entries(values).map(([name, value]) => [name, [value ?? true].flat().map(restore)]);
    this.#flags = Object.assign(Object.create(null), Object.fromEntries(flags));
  }

  /** Lets these flags pass without an effect. */
  accept(...names: string[]): void {
    for (const name of names) this.#read.add(name);
  }

  has(name: string): boolean {
    this.accept(name);
    return this.#flags[name] !== undefined && this.#flags[name].at(-1) !== 'false';
  }

  /** The values of all these flags, in order. */
  texts(...names: string[]): string[] {
    this.accept(...names);
    return names.flatMap((name) => this.#flags[name] ?? []).filter((value) => typeof value === 'string');
  }

  text(...names: string[]): string | undefined {
    return this.texts(...names).at(-1);
  }

  list(...names: string[]): string[] | undefined {
    const entries = splitList(this.texts(...names));
    return entries.length === 0 ? undefined : entries;
  }

  unread(): string[] {
    return Object.keys(this.#flags).filter((name) => !this.#read.has(name) && !HARMLESS.includes(name));
  }
}

function wordsOf(text: string): string[] {
  return text.trim().split(/\s+/);
}
