import * as z from 'zod';
import type { SessionEvent } from '../../runners/session.ts';
import type { Source } from '../source.ts';
import type { Read } from './stage-task.ts';

const toolInput = z.object({ path: z.string(), command: z.string() }).partial().catch({});
const NUMBERED_LINE = /^ *(\d+)[\t→]/gm;
const PRINTS_FILES = /(^|[\s;&|(])(cat|head|tail|sed|nl|awk)\s/;
/** A shorter run of a file's lines in a command's output may be chance. */
const SHORTEST_RUN = 3;

/** Follows a session's tool calls, to learn what the agent was really shown. What it says that it read is never used. */
export class CoverageTracker {
  reads: Read[] = [];
  searched = new Set<string>();
  readonly #source: Source;
  readonly #calls = new Map<string, { tool: string; input: unknown }>();

  constructor(source: Source) {
    this.#source = source;
  }

  follow(event: SessionEvent): void {
    if (event.type === 'started') [this.reads, this.searched] = [[], new Set()];
    if (event.type === 'file_read') this.#noteRead(event);
    if (event.type === 'tool_use') this.#calls.set(event.id, event);
    if (event.type !== 'tool_result') return;
    const call = this.#calls.get(event.id);
    this.#calls.delete(event.id);
    if (call === undefined || event.isError) return;
    const input = toolInput.parse(call.input);
    if (call.tool !== 'Grep' && call.tool !== 'Bash') return;
    const words = [...(input.command ?? '').matchAll(/"([^"]*)"|'([^']*)'|[^\s;&|<>()]+/g)];
    const named = this.#files([input.path ?? '', ...words.map((word) => word[1] ?? word[2] ?? word[0])]);
    const matched = this.#files(event.text.split('\n').map((line) => line.split(':', 1)[0] ?? ''));
    for (const path of [...named, ...matched]) this.searched.add(path);
    if (PRINTS_FILES.test(input.command ?? '')) for (const path of named) this.#notePrinted(path, event.text);
  }

  #files(names: string[]): Set<string> {
    return new Set(names.map((name) => this.#source.tidy(name)).filter((path) => this.#source.file(path)));
  }

  #noteRead({ path, from, to }: Read): void {
    const lines = this.#source.file(path)?.lines;
    if (lines === 0) this.reads.push({ path, from: 1, to: 0 });
    else if (lines !== undefined && from <= Math.min(to, lines))
      this.reads.push({ path, from, to: Math.min(to, lines) });
  }

  #notePrinted(path: string, output: string): void {
    const printed = new Set(
      [output, output.replace(NUMBERED_LINE, '')].flatMap((text) => text.split('\n').map((line) => line.trim())),
    );
    const lines = this.#source.lines(path).map((line) => line.trim());
    let run = { from: 1, filled: 0 };
    for (let line = 1; line <= lines.length + 1; line++) {
      const text = lines[line - 1];
      if (text === '') continue;
      if (text !== undefined && printed.has(text)) {
        run.filled++;
        continue;
      }
      const whole = run.from === 1 && text === undefined;
      if (whole || run.filled >= SHORTEST_RUN) this.reads.push({ path, from: run.from, to: line - 1 });
      run = { from: line + 1, filled: 0 };
    }
  }
}
