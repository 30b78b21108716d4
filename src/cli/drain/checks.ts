// What `start` requires beyond a repository and a tracker, and `doctor` reports on.
import { type Login, resolveLogin } from '../../runners/login.ts';
import { resolveCommands } from '../../config/detect.ts';
import type { LoadedConfig } from '../../config/load.ts';
import type { DrainContext } from '../../drain/context.ts';
import { probeSandbox } from '../../sandbox/probe.ts';
import { UsageError } from '../../support/errors.ts';

export function requireCommands({ root, config }: LoadedConfig): DrainContext['commands'] {
  const { setup, verify } = resolveCommands(root, config);
  if (verify !== undefined) return { setup, verify };
  throw new UsageError(
    `No gate was found in ${root}. Name one in .atari/config.yaml, such as \`verify: { commands: ["make test"] }\`, ` +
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
