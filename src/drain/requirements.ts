// What a drain needs before it spends anything. Each fails with a message that says what to do.
import { resolveCommands } from '../config/detect.ts';
import type { LoadedConfig } from '../config/load.ts';
import { type Login, resolveLogin } from '../runners/login.ts';
import { probeSandbox } from '../sandbox/probe.ts';
import { UsageError } from '../support/errors.ts';

/** With `auto` resolved. */
export interface ProjectCommands {
  setup: string[];
  verify: string[];
}

export function requireCommands({ root, config }: LoadedConfig): ProjectCommands {
  const { setup, verify } = resolveCommands(root, config);
  if (verify !== undefined) return { setup, verify };
  throw new UsageError(
    `No gate was found in ${root}, as it has no tests that atari knows. Name one in .atari/config.yaml, such as \`verify: { commands: ["make test"] }\`, ` +
      'or set verify.commands to [] to land work unchecked.',
  );
}

export function requireLogin({ config }: LoadedConfig): Promise<Login> {
  return resolveLogin({ env: process.env, cwd: process.cwd(), allowApiKey: config.claude.allow_api_key });
}

export async function requireSandbox({ config }: LoadedConfig): Promise<void> {
  const problem = config.sandbox.enabled ? await probeSandbox() : undefined;
  if (problem !== undefined)
    throw new UsageError(`${problem} Or set sandbox.enabled to false, to run agents and gates unconfined.`);
}

/** With remote workers, the login and the sandbox are theirs. */
export function runsHere({ config }: LoadedConfig): boolean {
  return config.executor.redis === '';
}
