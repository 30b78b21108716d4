// Scripted drain agents, shared by tests and benchmarks.
import { assignedBead } from '../../src/demo/drain/sample.ts';
import { call, type ModelReply } from '../../src/demo/model-reply.ts';
import type { ModelRequest } from '../../src/demo/model-request.ts';

export const beadOf = (request: ModelRequest) => assignedBead(request) ?? '';

export const write = (file_path: string, content = 'done\n') => call('Write', { file_path, content });
export const bash = (command: string) => call('Bash', { command });
export const close = (summary = 'Did the work.') => call('mcp__atari__close_bead', { summary });
export const release = (reason: string) => call('mcp__atari__release_bead', { reason });
export const ask = (question: string) => call('mcp__atari__ask', { question });
/** A reply that never comes. */
export const silence = { delayMs: 3_600_000 };

/** Answers each prompt with these replies in turn, and then with text. */
export function play(request: ModelRequest, ...replies: ModelReply[]): ModelReply {
  return replies[request.step] ?? { text: 'Done.' };
}

/** Writes `ID.txt` and closes the bead, in three turns. */
export function diligent(request: ModelRequest) {
  return play(request, write(`${beadOf(request)}.txt`), close());
}
