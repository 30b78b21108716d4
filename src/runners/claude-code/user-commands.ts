// The user's hooks and MCP servers run in the workspace, and in the sandbox, since they may run what the agent wrote.
import { mkdirSync, renameSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Settings } from '@anthropic-ai/claude-agent-sdk';
import { confinedShellLine } from '../../sandbox/command.ts';
import type { Confinement } from '../../sandbox/policy.ts';
import type { Scope } from '../../sandbox/scope.ts';
import { messageOf } from '../../support/errors.ts';
import { readPackageFile } from '../../support/package-files.ts';
import { shellQuote } from '../../support/text.ts';

interface UserCommandPlace {
  checkout: string;
  workspace: string;
  confinement: Confinement | undefined;
  /** The user's own `CLAUDE_CODE_SHELL_PREFIX`. */
  usersPrefix: string | undefined;
}

export function shellFiles({ folder, scratch }: Scope): { prefix: string; start: string; hookVariables: string } {
  return {
    prefix: join(folder, 'prefix', 'run'),
    start: join(folder, 'shell-start.sh'),
    hookVariables: join(scratch, 'hook-variables.sh'),
  };
}

/** Installs the script that Claude Code takes as its shell prefix, and serves it until the returned function is called. */
export function serveUserCommands(scope: Scope, place: UserCommandPlace): () => void {
  const { checkout, workspace, confinement, usersPrefix = '' } = place;
  const { prefix, start, hookVariables } = shellFiles(scope);
  const folder = join(prefix, '..');
  const variables = {
    checkout,
    workspace,
    scratch: scope.scratch,
    shell_start: start,
    hook_variables: hookVariables,
    users_prefix: usersPrefix,
    confined: confinement === undefined ? '' : '1',
  };
  mkdirSync(folder);
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${shellQuote(value)}\n`);
  writeFileSync(join(folder, 'places.sh'), assignments.join(''));
  writeFileSync(prefix, readPackageFile('src/runners/claude-code/user-command.sh'), { mode: 0o700 });
  if (confinement === undefined) return () => {};

  const prepare = async (): Promise<void> => {
    // Claude Code runs git in the workspace outside the sandbox, so git's settings and hooks must stay as they are.
    const readOnly = [...confinement.readOnly, join(workspace, '.git')];
    const line = await confinedShellLine({ ...confinement, readOnly }).catch(
      (error: unknown) => `echo ${shellQuote(`The sandbox cannot start: ${messageOf(error)}`)} >&2; exit 2`,
    );
    writeFileSync(join(folder, 'draft'), line);
    renameSync(join(folder, 'draft'), join(folder, 'sandbox.sh'));
  };
  const watcher = watch(folder, (_change, file) => {
    if (file !== 'wanted') return;
    watcher.close();
    // The folder is gone once the session is over, and then nobody waits.
    prepare().catch(() => {});
  });
  watcher.on('error', () => watcher.close());
  return () => watcher.close();
}

/** Claude Code starts a hook that has `args` without its shell prefix. Says how to write the first such hook instead. */
export function unconfinableHook({ hooks = {} }: Settings, where: string): string | undefined {
  for (const hook of Object.values(hooks).flatMap((matchers) => matchers.flatMap((matcher) => matcher.hooks))) {
    if (hook.type !== 'command' || hook.args === undefined) continue;
    const words = [hook.command, ...hook.args].map((word) =>
      /^[\w./=-]+$/.test(word) ? word : `"${word.replace(/["\\`]|\$(?!\{CLAUDE_)/g, '\\$&')}"`,
    );
    return (
      `A hook in ${where} has "args", so Claude Code would run it in your checkout and outside the sandbox. ` +
      `Remove "args", and write "command": ${JSON.stringify(words.join(' '))}.`
    );
  }
  return undefined;
}
