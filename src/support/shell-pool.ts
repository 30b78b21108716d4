// To start a program, Node copies its own memory map and stands still meanwhile, which takes three times as long as a
// small git command. So a few shells stay open, and start such programs for it.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { type ProcessOptions, type ProcessResult, runProcess } from './process.ts';
import { shellQuote } from './text.ts';

const MOST_IDLE = 12;

/** The one that was used last comes last. Each ends when its input does, so none outlives us. */
const idle: PooledShell[] = [];

/**
 * Like `runProcess`, for trusted programs that leave nothing running, since the next command shares their pipes.
 * A program that is missing or killed may be reported as a shell does it, with the code 127 or one above 128.
 */
export async function runPooled(program: string, args: string[], options: ProcessOptions = {}): Promise<ProcessResult> {
  const { cwd = '/', env = process.env, input = '', ...limits } = options;
  const isPlain = typeof input === 'string' && !`${input}${args.join('')}`.includes('\0');
  if (!isPlain || Object.values(limits).some((limit) => limit !== undefined)) return runProcess(program, args, options);

  const key = JSON.stringify(env);
  const index = idle.findLastIndex((each) => each.key === key && each.isOpen);
  const [shell = new PooledShell(key, env)] = index === -1 ? [] : idle.splice(index, 1);
  const command = `(cd ${shellQuote(resolve(cwd))} && exec ${[program, ...args].map(shellQuote).join(' ')})`;
  const result = await shell.run(
    input === '' ? `${command} </dev/null` : `printf %s ${shellQuote(input)} 2>/dev/null | ${command}`,
  );
  if (idle.push(shell) > MOST_IDLE) idle.shift()?.close();
  return result;
}

/** Runs one command at a time, in a process group apart from ours. */
class PooledShell {
  /** Its environment, as JSON. */
  readonly key: string;
  isOpen = true;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #started: Promise<unknown>;

  constructor(key: string, env: ProcessOptions['env']) {
    this.key = key;
    this.#child = spawn('/bin/sh', [], { cwd: '/', env, detached: true });
    this.#started = new Promise((resolve, reject) => this.#child.once('spawn', resolve).once('error', reject));
    this.#child.once('exit', () => (this.isOpen = false)).unref();
    // A shell that was killed is known by its closed output.
    for (const pipe of this.#child.stdio ?? []) pipe?.on('error', () => {});
  }

  async run(command: string): Promise<ProcessResult> {
    await this.#started;
    const { stdin, stdout, stderr } = this.#child;
    const pipes = [stdin, stdout, stderr] as Socket[];
    const end = randomUUID();
    for (const pipe of pipes) pipe.ref();
    // In braces, so that no part of it runs if we die while writing it.
    stdin.write(`{ ${command}; echo "${end}$?"; echo ${end} >&2; }\n`);
    const [[output, code], [errors]] = await Promise.all([readUntil(stdout, end), readUntil(stderr, end)]);
    for (const pipe of pipes) pipe.unref();
    this.isOpen &&= code !== undefined;
    return { code: code === undefined ? null : Number(code), stdout: output, stderr: errors, timedOut: false };
  }

  close(): void {
    this.#child.stdin.end();
  }
}

/** Gives the text before `end`, and the rest of that line, which is missing if the stream closed first. */
function readUntil(stream: Readable, end: string): Promise<[text: string, rest?: string]> {
  const lastLine = new RegExp(`${end}(\\d*)\n`);
  const chunks: Buffer[] = [];
  let tail = '';
  return new Promise((resolve) => {
    const finish = (rest?: string): void => {
      stream.off('data', read).off('close', onClose);
      const all = Buffer.concat(chunks);
      resolve([all.toString('utf8', 0, rest === undefined ? all.length : all.lastIndexOf(end)), rest]);
    };
    const onClose = (): void => finish();
    const read = (chunk: Buffer): void => {
      chunks.push(chunk);
      tail = tail.slice(-2 * end.length) + chunk.toString('latin1');
      const [, rest] = lastLine.exec(tail) ?? [];
      if (rest !== undefined) finish(rest);
    };
    if (stream.closed) finish();
    else stream.on('data', read).on('close', onClose);
  });
}
