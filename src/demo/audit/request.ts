// What a script needs in order to play an audit's agents.
import type { Reviewer } from '../../audit/stages/answers.ts';
import { call, type ModelReply } from '../model-reply.ts';
import type { ModelRequest } from '../model-request.ts';

/** Undefined for a session that is not the audit's. */
export function roleOf({ system }: ModelRequest): Reviewer | undefined {
  return /^# Stage: (\w+)$/m.exec(system)?.[1] as Reviewer | undefined;
}

/** The data that the session was given. */
export function questionOf<T>({ prompts: [prompt = ''] }: ModelRequest): T {
  return JSON.parse(/^\{[^\n]*/m.exec(prompt)?.[0] ?? '') as T;
}

export function answer(value: unknown): ModelReply {
  return call('StructuredOutput', value);
}

export function read(paths: string[]): ModelReply {
  return { calls: paths.map((file_path) => ({ name: 'Read', input: { file_path } })) };
}
