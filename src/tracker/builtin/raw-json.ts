// Edits JSON as text. Parsing and printing it again would round large numbers and respell what other tools wrote.

/** A JSON object whose untouched members keep their bytes. Names match in any letter case. */
export class RawObject {
  #members: { name: string; head: string; value: string }[];

  constructor(json: string) {
    this.#members = splitJson(json).map((member) => {
      const nameEnd = endOfString(member, member.indexOf('"'));
      const valueStart = member.indexOf(':', nameEnd) + 1;
      const name = (JSON.parse(member.slice(0, nameEnd + 1)) as string).toLowerCase();
      return { name, head: member.slice(0, valueStart), value: member.slice(valueStart) };
    });
  }

  get(name: string): unknown {
    return JSON.parse(this.#raw(name));
  }

  /** Undefined removes the member. */
  set(name: string, value: unknown): void {
    this.#put(name, JSON.stringify(value));
  }

  /** The entries of a list, each as its JSON. A single value counts as a list of one. */
  entries(name: string): string[] {
    const raw = this.#raw(name).trim();
    if (raw === 'null' || raw === '""') return [];
    return raw.startsWith('[') ? splitJson(raw) : [raw];
  }

  setEntries(name: string, entries: string[]): void {
    this.#put(name, entries.length === 0 ? undefined : `[${entries.join(',')}]`);
  }

  toString(): string {
    return `{${this.#members.map(({ head, value }) => head + value).join(',')}}`;
  }

  #raw(name: string): string {
    return this.#members.findLast((member) => member.name === name)?.value ?? 'null';
  }

  #put(name: string, value: string | undefined): void {
    const kept = value === undefined ? undefined : this.#members.find((member) => member.name === name);
    this.#members = this.#members.filter((member) => member === kept || member.name !== name);
    if (value === undefined) return;
    if (kept === undefined) this.#members.push({ name, head: `"${name}":`, value });
    else kept.value = value;
  }
}

/** Splits a valid object or array at its own commas. */
function splitJson(json: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 1;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') at = endOfString(json, at);
    else if (char === '{' || char === '[') depth++;
    else if (char === '}' || char === ']') depth--;
    if (depth === 0 || (depth === 1 && char === ',')) {
      parts.push(json.slice(start, at));
      start = at + 1;
    }
  }
  return parts.filter((part) => part.trim() !== '');
}

function endOfString(json: string, opening: number): number {
  let at = opening + 1;
  while (at < json.length && json[at] !== '"') at += json[at] === '\\' ? 2 : 1;
  return at;
}
