import { type Document, isAlias, LineCounter, parseDocument, visit, type YAMLError } from 'yaml';
import { UsageError } from '../support/errors.ts';
import { oneLine } from '../support/text.ts';
import { maskCredentials } from './mask.ts';

export interface ParsedYaml {
  document: Document;
  /** `file:line` of an offset in the text. */
  placeAt(this: void, offset: number): string;
}

interface Fault {
  offset: number;
  advice: string;
}

/** What a faulty line shows says more than the parser's account of it. */
const ADVICE_BY_LINE: [RegExp, string][] = [
  [/^([<=>])\1{6}/, 'The file has conflict markers; finish the merge'],
  [/\u00a0/, 'The line has a no-break space; type a plain space in its place'],
  [/: +\{\{/, 'Put text that starts with "{{" in quotes'],
];

const ADVICE_BY_CODE: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces, not tabs',
  MULTIPLE_DOCS: 'A second document starts here; remove the "---" line',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put text that contains ": " in quotes',
  MULTILINE_IMPLICIT_KEY: 'Check that the key is followed by a colon and a space',
  RESOURCE_EXHAUSTION: 'It is nested too deeply',
};

/** Parses YAML with every scalar as text, or throws a `UsageError` that gives the line and the cause. */
export function parseYaml(source: string, path: string): ParsedYaml {
  const lineCounter = new LineCounter();
  const document = parseDocument(source, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    lineCounter,
    // Pretty errors quote the line, which may hold a password. The library's own check of keys is quadratic.
    prettyErrors: false,
    uniqueKeys: false,
    logLevel: 'error',
  });
  const placeAt = (offset: number): string => `${path}:${lineCounter.linePos(offset).line}`;
  const fault = syntaxFault(document) ?? unquotedSigil(document);
  if (!fault) return { document, placeAt };
  const line = source.split('\n')[lineCounter.linePos(fault.offset).line - 1] ?? '';
  const advice = ADVICE_BY_LINE.find(([sign]) => sign.test(line))?.[1] ?? fault.advice;
  throw new UsageError(`${placeAt(fault.offset)}: cannot read this as YAML. ${advice}.`);
}

function syntaxFault({ errors: [error] }: Document): Fault | undefined {
  if (!error) return undefined;
  return { offset: error.pos[0], advice: ADVICE_BY_CODE[error.code] ?? oneLine(maskCredentials(error.message), 200) };
}

/** YAML takes `*.env` for an alias, and drops the `!` of `! grep TODO` as a tag, which would turn that gate round. */
function unquotedSigil(document: Document): Fault | undefined {
  const anchors = new Set<string>();
  let fault: Fault | undefined;
  visit(document, {
    Node(_, node) {
      if (node.anchor) anchors.add(node.anchor);
      const sigil = isAlias(node) ? !anchors.has(node.source) && '*' : node.tag !== undefined && '!';
      if (sigil) fault ??= { offset: node.range?.[0] ?? 0, advice: `Put text that starts with "${sigil}" in quotes` };
    },
  });
  return fault;
}
