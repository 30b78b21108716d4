// Models are sloppy in form. What can be read in only one way is mended here, as a repair by the model costs money.
import * as z from 'zod';
import { NO_CWE } from '../fingerprint.ts';
import { SEVERITIES } from '../report/report.ts';
import { ANSWERS, rawClaim, type Reviewer, type StageAnswer } from './answers.ts';

type Fields = Record<string, unknown>;

/** An entry of one of an answer's lists that could not be mended. */
export interface UnfitEntry {
  list: string;
  fields: Fields;
  /** For each field that is wrong, words for the model. */
  problems: Record<string, string>;
}

/** Without one of these an answer says nothing, which must never be read as "none". */
const MAIN_LISTS = new Set(['findings', 'tasks', 'groups', 'recommendations']);

const OTHER_NAMES: Record<string, string[]> = {
  file: ['path', 'filepath', 'filename', 'location'],
  line_start: ['startline', 'line', 'lines', 'linenumber'],
  line_end: ['endline'],
  line: ['linestart', 'linenumber'],
  cwe: ['cweid', 'cwes'],
  evidence: ['snippet', 'quote', 'code'],
  rationale: ['reason', 'reasoning', 'explanation'],
  target_files: ['files'],
  area: ['file', 'path', 'location'],
  finding_id: ['id'],
  finding_ids: ['ids'],
  text: ['recommendation', 'fix'],
};

const SEVERITY_WORDS: Record<string, string> = { info: 'informational', none: 'informational', moderate: 'medium' };
const CONFIDENCE_WORDS: Record<string, number> = { certain: 1, high: 0.85, medium: 0.6, low: 0.3 };
const VERDICT_WORDS: Record<string, string> = { confirm: 'confirmed', reject: 'rejected', false_positive: 'rejected' };
const YES_OR_NO: Record<string, boolean> = {
  true: true,
  yes: true,
  reachable: true,
  false: false,
  no: false,
  unreachable: false,
};
const CANNOT_TELL = /^(null|unknown|unsure|uncertain|unclear|undecided|undetermined|cannot_tell|needs_more_info)$/;

/** By a field's name. Each is given the field and its siblings, and leaves what it cannot read for the schema to refuse. */
const MENDERS: Record<string, (value: unknown, siblings: Fields) => unknown> = {
  file: (value) => (typeof value === 'string' ? value.replace(LINE_SUFFIX, '') : value),
  line: (value, { file }) => linesIn(value, file)[0],
  line_start: (value, { file }) => linesIn(value, file)[0],
  line_end: (value, { file, line_start: start }) => linesIn(value ?? start, file).at(-1),
  title: (value, { description }) => textOf(value) || textOf(description).split('\n')[0]?.slice(0, 120),
  description: (value, { title }) => textOf(value) || textOf(title),
  cwe(value) {
    const number = (/cwe\W?0*(\d+)/i.exec(textOf(value)) ?? /^0*(\d+)/.exec(textOf(value)))?.[1];
    return number === undefined ? NO_CWE : `CWE-${number}`;
  },
  severity(value) {
    const said = wordOf(value).split('_');
    const levels = SEVERITIES.filter((level) => said.some((word) => (SEVERITY_WORDS[word] ?? word) === level));
    return levels.length === 1 ? levels[0] : value;
  },
  confidence(value) {
    const number = Number.parseFloat(textOf(value));
    if (!(number >= 0 && number <= 100)) return CONFIDENCE_WORDS[wordOf(value)] ?? 0.5;
    return number > 1 || textOf(value).includes('%') ? number / 100 : number;
  },
  priority: (value) => Math.min(5, Math.max(1, Number(/\d+/.exec(textOf(value))?.[0] ?? 3))),
  verdict: (value) => VERDICT_WORDS[wordOf(value)] ?? wordOf(value),
  reachable: (value) => (value === null || CANNOT_TELL.test(wordOf(value)) ? null : YES_OR_NO[wordOf(value)]),
  decision_outdated: (value) => YES_OR_NO[wordOf(value)],
};

const LINE_SUFFIX = /(?::|#L)(\d+(?:[-–]L?\d+)?)(?::\d+)?$/;

/** The entries of each list stand or fall one by one. There is no `answer` if something outside the lists is wrong. */
export function readAnswer<R extends Reviewer>(
  reviewer: R,
  value: unknown,
): { answer?: StageAnswer<R>; unfit: UnfitEntry[]; problems: string[] } {
  const schema: z.ZodObject = ANSWERS[reviewer];
  const mended = mendObject(schema, value);
  const strays = reviewer === 'hunt' ? strayFindings(value) : [];
  const { findings = [] } = mended;
  if (strays.length > 0 && Array.isArray(findings)) mended.findings = findings.concat(strays);
  const unfit: UnfitEntry[] = [];
  for (const [list, field] of Object.entries(schema.shape)) {
    const entries = mended[list];
    if (!(field instanceof z.ZodArray) || !Array.isArray(entries)) continue;
    mended[list] = entries.filter((fields: Fields) => {
      const { error } = z.safeParse(field.element, fields);
      if (error) unfit.push({ list, fields, problems: problemsOf(error) });
      return error === undefined;
    });
  }
  const { data, error } = schema.safeParse(mended);
  return { answer: data as StageAnswer<R>, unfit, problems: error ? Object.values(problemsOf(error)) : [] };
}

export function describeUnfit({ list, fields, problems }: UnfitEntry): string {
  return `${list}: ${JSON.stringify(fields).slice(0, 200)}: ${Object.values(problems).join(' ')}`;
}

/** What has a finding's file and severity, but stands outside the lists that a hunter's answer has. */
function strayFindings(answer: unknown): Fields[] {
  const search = (value: unknown, skipped: string[] = []): Fields[] => {
    const given = fromJson(value);
    if (typeof given !== 'object' || given === null) return [];
    const fields = mendObject(rawClaim, given);
    if (fields.file && fields.severity) return [fields];
    return Object.entries(given).flatMap(([name, inner]) => (skipped.includes(bare(name)) ? [] : search(inner)));
  };
  return search(answer, Object.keys(ANSWERS.hunt.shape));
}

function problemsOf({ issues }: z.ZodError): Record<string, string> {
  return Object.fromEntries(issues.map(({ path, message }) => [path[0], `${path.join('.')}: ${message}.`]));
}

function mendObject({ shape }: z.ZodObject, value: unknown): Fields {
  const names = Object.keys(shape);
  const given = fromJson(value);
  const written = typeof given === 'object' && given !== null ? given : { [names[0] ?? '']: given };
  const byName = new Map<string, unknown>(Object.entries(written).map(([name, field]) => [bare(name), field]));
  const spelling = (name: string): string =>
    [bare(name), ...(OTHER_NAMES[name] ?? [])].find((other) => byName.has(other)) ?? '';
  const fields = Object.fromEntries(names.map((name) => [name, byName.get(spelling(name))]));
  return Object.fromEntries(names.map((name) => [name, mendField(shape[name] as z.ZodType, name, fields)]));
}

function mendField(schema: z.ZodType, name: string, siblings: Fields): unknown {
  const value = siblings[name];
  if (schema instanceof z.ZodOptional) {
    const mended =
      value === undefined || value === null ? undefined : mendField(schema.unwrap() as z.ZodType, name, siblings);
    return schema.safeParse(mended).data;
  }
  if (schema instanceof z.ZodObject) return mendObject(schema, value);
  if (schema instanceof z.ZodArray) {
    if (MAIN_LISTS.has(name) && typeof fromJson(value) !== 'object') return value;
    const { element } = schema;
    const entries = [fromJson(value)].flat().filter((entry) => entry !== undefined && entry !== null && entry !== '');
    return entries.map((entry) => (element instanceof z.ZodObject ? mendObject(element, entry) : textOf(entry)));
  }
  return MENDERS[name] ? MENDERS[name](value, siblings) : textOf(value);
}

/** A list or an object sometimes arrives as its JSON. */
function fromJson(value: unknown): unknown {
  try {
    return typeof value === 'string' && /^\s*[[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** From `42`, `"L42-45"` or `[42, 45]`, or else from the end of `a.js:42`. */
function linesIn(value: unknown, file: unknown): number[] {
  const numbers = (textOf(value) || LINE_SUFFIX.exec(textOf(file))?.[1])?.match(/\d+/g) ?? [];
  return numbers.map((number) => Math.max(1, Number(number)));
}

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join('\n');
  return ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : '';
}

function wordOf(value: unknown): string {
  return (
    textOf(value)
      .toLowerCase()
      .match(/[a-z]+/g) ?? []
  ).join('_');
}

function bare(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}
