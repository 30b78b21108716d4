import { messageOf } from '../support/errors.ts';
import { oneLine } from '../support/text.ts';
import { runConfined } from './confine.ts';
import { withoutCredentials } from './credentials.ts';
import { gitConfinement } from './policy.ts';

const LINUX_ADVICE =
  'Install bubblewrap and socat (apt-get install bubblewrap socat), and allow bwrap to create user namespaces.';

/**
 * Runs a command in the sandbox, because Claude Code reports success even when its sandbox cannot start anything.
 * Gives the problem and what to install, or undefined when it works.
 */
export async function probeSandbox(): Promise<string | undefined> {
  const linux = process.platform === 'linux';
  const command = linux ? 'socat -V >/dev/null && echo confined' : 'echo confined';
  const options = { cwd: '/', env: withoutCredentials(process.env), timeoutMs: 30_000 };
  const { stdout, stderr } = await runConfined(command, { ...gitConfinement('/'), write: [] }, options).catch(
    (error: unknown) => ({
      stdout: '',
      stderr: messageOf(error),
    }),
  );
  if (stdout.trim() === 'confined') return undefined;
  const cause = oneLine(stderr, 300) || 'a test command did not run';
  return `The sandbox does not work here (${cause}).${linux ? ` ${LINUX_ADVICE}` : ''}`;
}
