import * as z from 'zod';
import { clip } from '../../../support/text.ts';
import type { ToolAccess } from './folder.ts';
import { count, defineTool, linesThatFit } from './tool.ts';

const MOST_MEGABYTES = 16;
const DEFAULT_LINES = 2000;

export const readTool = defineTool(
  {
    name: 'Read',
    description: `Shows a file with line numbers: \`limit\` lines (default ${DEFAULT_LINES}) from line \`offset\`.`,
    input: { file_path: z.string(), offset: count, limit: count },
  },
  (input, { folder, limit }: ToolAccess) => {
    const { path, text } = folder.read(input.file_path, MOST_MEGABYTES);
    if (text === '') return { text: 'The file is empty.', shown: { path, from: 1, to: 0 } };
    const lines = text.replace(/\r?\n$/, '').split(/\r?\n/);
    const from = input.offset || 1;
    if (from > lines.length) throw new Error(`The file ends at line ${lines.length}.`);
    const asked = lines.slice(from - 1, from - 1 + Math.min(input.limit || DEFAULT_LINES, limit));
    const numbered = asked.map((line, index) => `${from + index}\t${line}`);
    const fitting = linesThatFit(numbered, limit);
    if (fitting.length === 0) {
      return { text: `${clip(numbered[0] ?? '', limit)}\n\nThis line is too long to show whole.` };
    }
    const to = from + fitting.length - 1;
    const rest = to < lines.length ? `\n\nThe file has ${lines.length} lines. Offset ${to + 1} shows more.` : '';
    return { text: fitting.join('\n') + rest, shown: { path, from, to } };
  },
);
