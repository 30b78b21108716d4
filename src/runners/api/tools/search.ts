import { isAbsolute, relative } from 'node:path';
import * as z from 'zod';
import type { ToolAccess } from './folder.ts';
import { ripgrep } from './ripgrep.ts';
import { count, defineTool, linesThatFit, type ToolOutput } from './tool.ts';

const DEFAULT_LINES = 250;
const MODES = {
  files_with_matches: ['--files-with-matches'],
  content: ['--line-number', '--with-filename', '--max-columns=500', '--max-columns-preview'],
  count: ['--count', '--with-filename'],
};

export const grepTool = defineTool(
  {
    name: 'Grep',
    description: 'Searches files with a ripgrep regex. Gives file names, or lines with output_mode content.',
    input: {
      pattern: z.string(),
      path: z.string().optional(),
      glob: z.string().optional(),
      output_mode: z.enum(['files_with_matches', 'content', 'count']).optional(),
      '-i': z.boolean().optional(),
      '-A': count,
      '-B': count,
      '-C': count,
      multiline: z.boolean().optional(),
      head_limit: count,
    },
  },
  async (input, access: ToolAccess) => {
    const args = [
      `--regexp=${input.pattern}`,
      ...MODES[input.output_mode ?? 'files_with_matches'],
      ...(input.glob ? [globArgument(input.glob, input.path, access)] : []),
      ...(input['-i'] ? ['--ignore-case'] : []),
      ...(input.multiline ? ['--multiline', '--multiline-dotall'] : []),
      ...(['-A', '-B', '-C'] as const).flatMap((flag) => (input[flag] ? `${flag}${input[flag]}` : [])),
    ];
    // As in Claude Code, 0 asks for all.
    const most = input.head_limit === 0 ? Infinity : (input.head_limit ?? DEFAULT_LINES);
    return present(await ripgrep(args, input.path, access), most, access.limit);
  },
);

export const globTool = defineTool(
  {
    name: 'Glob',
    description: 'Lists the files that match a glob such as src/**/*.ts.',
    input: { pattern: z.string(), path: z.string().optional() },
  },
  async ({ pattern, path }, access: ToolAccess) => {
    const found = await ripgrep(['--files', globArgument(pattern, path, access)], path, access);
    return present(found, 2 * DEFAULT_LINES, access.limit);
  },
);

/** A glob only filters what ripgrep walks, so none can lead outside. One with a folder in it starts at `where`. */
function globArgument(written: string, where: string | undefined, { folder }: ToolAccess): string {
  if (isAbsolute(written)) return `--glob=/${relative(folder.root, written)}`;
  const [, not, glob = ''] = /^(!?)(?:\.\/)?(.*)$/s.exec(written) ?? [];
  const { path } = folder.find(where || '.');
  const isFromRoot = path === '.' || !glob.includes('/') || glob.startsWith('**/') || glob.startsWith(`${path}/`);
  return `--glob=${not}${isFromRoot ? '' : `/${path.replace(/[^\w/]/gu, '\\$&')}/`}${glob}`;
}

function present({ lines, isCut }: { lines: string[]; isCut: boolean }, most: number, limit: number): ToolOutput {
  if (lines.length === 0 && !isCut) return { text: 'Nothing matches.' };
  const shown = linesThatFit(lines.slice(0, most), limit);
  const total = `${isCut ? 'over ' : ''}${lines.length}`;
  const rest = isCut || shown.length < lines.length ? `\n\nThese are ${shown.length} of ${total} lines.` : '';
  return { text: shown.join('\n') + rest };
}
