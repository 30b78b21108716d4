import { readCommitPatches } from '../../git/patches.ts';
import { showPatch } from '../../support/patch.ts';
import { clip } from '../../support/text.ts';
import type { ChangedFile } from './report.ts';

const LINE_LIMIT = 500;
/** These say nothing that the path does not. */
const PLAIN_HEADER = /^(index |--- |\+\+\+ |similarity |rename to |new file mode 100644)/;

/** The files of each commit. Of its patch, `mostLines` are kept, and small files are served first. */
export async function readChanges(
  root: string,
  commits: string[],
  { mostLines, mask }: { mostLines: number; mask: (text: string) => string },
): Promise<Map<string, ChangedFile[]>> {
  const patches = await readCommitPatches(root, commits);
  return new Map(patches.entries().map(([commit, patch]) => [commit, filesOf(mask(patch), mostLines)]));
}

function filesOf(patch: string, mostLines: number): ChangedFile[] {
  const files = `\n${patch.replace(/\n$/, '')}`.split('\ndiff --git ').slice(1).map(parseFile);
  let left = mostLines;
  for (const [index, file] of files.toSorted((a, b) => a.lines.length - b.lines.length).entries()) {
    file.shown = Math.min(file.lines.length, Math.ceil(left / (files.length - index)));
    left -= file.shown;
  }
  return files.map(({ lines, shown, ...file }) => {
    const kept = lines.slice(0, shown).map((line) => clip(line, LINE_LIMIT));
    return { ...file, patch: kept.join('\n'), lines_left_out: lines.length - shown };
  });
}

function parseFile(text: string): Pick<ChangedFile, 'path' | 'added' | 'removed'> & { lines: string[]; shown: number } {
  const [names = '', ...all] = text.split('\n');
  const firstHunk = all.findIndex((line) => line.startsWith('@@'));
  const [header, body] = firstHunk < 0 ? [all, []] : [all.slice(0, firstHunk), all.slice(firstHunk)];
  // Unless the file was renamed, the line is `a/PATH b/PATH`, and PATH may hold anything.
  const renamed = header.find((line) => line.startsWith('rename to '))?.slice('rename to '.length);
  const path = renamed ?? names.slice((names.length + 1) / 2).replace('b/', '');
  const count = (sign: string): number => body.filter((line) => line.startsWith(sign)).length;
  const lines = [...header.filter((line) => !PLAIN_HEADER.test(line)), ...body];
  return { path: showPatch(path), added: count('+'), removed: count('-'), lines, shown: 0 };
}
