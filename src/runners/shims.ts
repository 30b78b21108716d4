import {
  closeSync,
  constants,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  unlinkSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type { Scope } from '../sandbox/scope.ts';
import { codeOf, messageOf } from '../support/errors.ts';
import { readPackageFile } from '../support/package-files.ts';
import type { SessionReply } from './session.ts';

const LARGEST_CALL = 5 * 1024 * 1024;

/** Of these, only `requests` is writable from the sandbox. */
export function shimFolders({ folder }: Scope): { bin: string; requests: string; replies: string } {
  return { bin: join(folder, 'bin'), requests: join(folder, 'requests'), replies: join(folder, 'replies') };
}

/** Installs `br` and `bd` for an agent's shell, and answers their calls until the returned function is called. */
export function serveShims(scope: Scope, answer: (args: string[]) => Promise<SessionReply>): () => void {
  const { bin, requests, replies } = shimFolders(scope);
  for (const folder of [bin, requests, replies]) mkdirSync(folder);
  const script = readPackageFile('src/runners/shim.sh');
  for (const name of ['br', 'bd']) writeFileSync(join(bin, name), script, { mode: 0o700 });

  const serve = async (name: string): Promise<void> => {
    let reply: SessionReply;
    try {
      reply = await answer(takeCall(join(requests, `${name}.call`)));
    } catch (error) {
      // Taking a call away is an event too.
      if (codeOf(error) === 'ENOENT') return;
      reply = { ok: false, text: messageOf(error) };
    }
    writeFileSync(join(replies, name), `${reply.text}\n`);
    renameSync(join(replies, name), join(replies, `${name}.${reply.ok ? 'ok' : 'failed'}`));
  };
  const watcher = watch(requests, (_change, file) => {
    // A reply cannot be written once the session is over, and then nobody waits for it.
    if (file !== null && /^\w+\.call$/.test(file)) serve(file.slice(0, -'.call'.length)).catch(() => {});
  });
  watcher.on('error', () => watcher.close());
  return () => watcher.close();
}

/** The agent controls this file, so it may be a link to a secret or a pipe that never ends. */
function takeCall(path: string): string[] {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    unlinkSync(path);
    const stats = fstatSync(descriptor);
    if (!stats.isFile() || stats.size > LARGEST_CALL) throw new Error('The call is larger than 5 MB.');
    return readFileSync(descriptor, 'utf8').split('\0').slice(1, -1);
  } finally {
    closeSync(descriptor);
  }
}
