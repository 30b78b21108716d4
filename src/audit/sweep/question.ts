// What a sweep's hunter is told beyond the prompt that all hunters share.
import { diffLines, type RunInputs } from '../runs/run.ts';
import type { Source } from '../source.ts';
import { readPrompt } from '../stages/session.ts';
import { checklistFor } from './checklist.ts';
import type { Pack, Piece } from './pack.ts';
import { showLine, showPart } from './text.ts';

export function sweepQuestion(pack: Pack, inputs: RunInputs, source: Source): { guidance: string; code: string } {
  const diffs = pack.removals ? inputs.removals : (inputs.changes ?? []);
  const sheets = pack.pieces.map((piece) => {
    const { path, diff } = piece;
    const lines = diff ? diffLines(diffs.find((change) => change.path === path)?.patch ?? '') : source.lines(path);
    // The imports at its top tell the framework of a file that is shown from the middle.
    return { path, text: lines.slice(0, 60).join('\n').slice(0, 4000), shown: show(piece, lines) };
  });
  const prompts = ['sweep', ...(inputs.changes ? [pack.removals ? 'sweep-removal' : 'sweep-change'] : [])];
  const guidance = [
    ...prompts.map(readPrompt),
    checklistFor(sheets.map(({ path, text, shown }) => ({ path, text: `${text}\n${shown}` }))),
  ];
  return { guidance: guidance.join('\n\n'), code: sheets.map(({ shown }) => shown).join('\n') };
}

function show({ path, diff, from, to, part }: Piece, lines: string[]): string {
  const extent = part
    ? `, line ${from}, part ${part.index + 1} of ${part.count}`
    : to - from + 1 < lines.length
      ? `, lines ${from}-${to} of ${lines.length}`
      : '';
  const body = lines.slice(from - 1, to).map((line, at) => {
    const mark = diff ? '>' : from + at;
    return part ? showPart(line, mark, part) : showLine(line, mark);
  });
  return `## ${diff ? 'Change to ' : ''}${JSON.stringify(path)}${extent}\n${body.join('')}`;
}
