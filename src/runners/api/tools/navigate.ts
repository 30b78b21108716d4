import { setImmediate as nextTurn } from 'node:timers/promises';
import * as z from 'zod';
import { clip, oneLine } from '../../../support/text.ts';
import type { ToolAccess } from './folder.ts';
import { ripgrep } from './ripgrep.ts';
import { isCalled, MOST_PARSED_MEGABYTES, withTree } from './syntax.ts';
import { defineTool, linesThatFit } from './tool.ts';

const MOST_USES = 200;
const LONGEST_SEARCH_MS = 20_000;
const USE_ORDER = ['definition', 'call', 'mention'] as const;

interface Use {
  kind: (typeof USE_ORDER)[number];
  text: string;
}

export const outlineTool = defineTool(
  {
    name: 'Outline',
    description: "Lists a source file's classes and functions with their lines.",
    input: { file_path: z.string() },
  },
  async ({ file_path: path }, { folder, limit }: ToolAccess) => {
    const file = folder.read(path, MOST_PARSED_MEGABYTES);
    const lines = file.text.split('\n');
    const outline = await withTree(file, ({ definitions }) =>
      definitions.map(({ node, name }) => {
        const heading = clip(lines[name.startPosition.row] ?? '', 160).trimEnd();
        return `${node.startPosition.row + 1}-${node.endPosition.row + 1} ${heading}`;
      }),
    );
    if (outline === undefined) throw new Error('This file cannot be parsed. Use Read.');
    const shown = linesThatFit(outline, limit);
    const rest = shown.length < outline.length ? '\n\nThere are more.' : '';
    return { text: (shown.join('\n') || 'It has no named classes or functions.') + rest };
  },
);

export const findCallersTool = defineTool(
  {
    name: 'FindCallers',
    description:
      'Finds the definitions, calls and other mentions of a name, each with the function around it. ' +
      'It matches by name, not by type: it includes namesakes, and misses aliases and computed calls.',
    input: { name: z.string(), path: z.string().optional() },
  },
  async (input, access: ToolAccess) => {
    const name = /[\p{L}\p{N}_$]+(?=[?!]?(\(\))?$)/u.exec(clip(input.name.trim(), 500))?.[0];
    if (name === undefined) throw new Error('Give the name of a function, method or class.');
    const args = ['--fixed-strings', '--word-regexp', '--files-with-matches', `--regexp=${name}`];
    const { lines: paths } = await ripgrep(args, input.path, access);
    const deadline = performance.now() + LONGEST_SEARCH_MS;
    const uses: Use[] = [];
    let searched = 0;
    for (const path of paths) {
      if (uses.length > MOST_USES || performance.now() > deadline) break;
      await nextTurn(undefined, { signal: access.signal });
      uses.push(...(await usesIn(path, name, access)));
      searched++;
    }
    const sorted = USE_ORDER.flatMap((kind) => uses.filter((use) => use.kind === kind).map(({ text }) => text));
    const shown = linesThatFit(sorted.slice(0, MOST_USES), access.limit);
    const rest = shown.length < uses.length || searched < paths.length ? '\n\nThere are more. Give a path.' : '';
    return { text: (shown.join('\n') || `No code mentions ${name}.`) + rest };
  },
);

async function usesIn(path: string, name: string, { folder }: ToolAccess): Promise<Use[]> {
  let file;
  try {
    file = folder.read(path, MOST_PARSED_MEGABYTES);
  } catch {
    return [{ kind: 'mention', text: `${path}: mention, in a file that was not parsed. Use Grep.` }];
  }
  const { text } = file;
  const word = new RegExp(`(?<![\\p{L}\\p{N}_])${RegExp.escape(name)}(?![\\p{L}\\p{N}_])`, 'gu');
  const places = (): IteratorObject<number> => text.matchAll(word).map(({ index }) => index);
  const describe = (index: number, kind: Use['kind'], remark: string): Use => {
    const before = text.slice(0, index).split('\n');
    const code = (before.at(-1) ?? '').slice(-100) + text.slice(index, index + 200).split('\n', 1)[0];
    return { kind, text: `${path}:${before.length}: ${kind} ${remark}: ${oneLine(code, 200)}` };
  };
  const parsed = await withTree(file, ({ root, definitions, isLate }) => {
    const classify = (index: number): Use[] => {
      const node = isLate() ? null : root.descendantForIndex(index, index + name.length);
      if (node === null || node.type.includes('comment')) return [];
      const defined = definitions.find((definition) => definition.name.endIndex === node.endIndex);
      const around = definitions
        .filter((each) => each !== defined && each.node.startIndex <= index && index < each.node.endIndex)
        .map((each) => oneLine(each.name.text, 60));
      const kind = defined ? 'definition' : isCalled(node) ? 'call' : 'mention';
      return [describe(index, kind, around.length === 0 ? 'at the top level' : `in ${around.slice(-3).join(' > ')}`)];
    };
    return places()
      .flatMap(classify)
      .take(MOST_USES + 1)
      .toArray();
  });
  return (
    parsed ??
    places()
      .take(MOST_USES + 1)
      .map((index) => describe(index, 'mention', '(not parsed)'))
      .toArray()
  );
}
