// What an unattended session may do. Each function gives the reason for a refusal, or undefined to allow the call.
import { join, resolve } from 'node:path';
import { type Confinement, hiddenBy } from '../../sandbox/policy.ts';
import { isWithin, landingPath } from '../../support/paths.ts';
import { textField } from '../tool-calls.ts';
import type { Launch } from './options.ts';

export const EDIT_TOOLS = ['Edit', 'Write', 'MultiEdit', 'NotebookEdit'];
export const READ_TOOLS = ['Read', 'Grep', 'Glob'];
const HIDDEN = 'the sandbox hides it; sandbox.allow_read shows a path';
const HARMLESS_TOOLS = ['Read', 'Grep', 'Glob', 'Skill', 'Agent', 'Task', 'ToolSearch', 'TodoWrite', 'LSP'];

export interface ToolCall {
  tool: string;
  input: unknown;
}

/** Edit tools run outside the sandbox, so its bounds are checked here, whatever the user's own rules allow. */
export function refuseEdit({ input }: ToolCall, cwd: string, confinement: Confinement): string | undefined {
  const path = namedPath(input, cwd);
  const within = (folders: string[]): boolean => folders.some((folder) => isWithin(path, landingPath(folder)));
  if (within([...confinement.readOnly, join(cwd, '.git')]) || path.split('/').includes('.git')) {
    return 'git metadata and submodules are read-only while sandbox.enabled is true';
  }
  return within(confinement.write) ? undefined : 'it is outside the workspace; sandbox.allow_write allows a folder';
}

/** So do the tools that read. A search may not start above a hidden folder either. */
export function refuseRead({ input }: ToolCall, cwd: string, confinement: Confinement): string | undefined {
  const path = namedPath(input, cwd);
  const holdsHidden = !isWithin(path, cwd) && confinement.hidden.some((hidden) => isWithin(hidden, path));
  if (!holdsHidden && hiddenBy(confinement, path) === undefined) return undefined;
  return HIDDEN;
}

/** Why Claude Code refused a call by itself. Beside the user's rules it has our `readRules`, which it applies to Bash too. */
export function explainDenial({ input }: ToolCall, { cwd, project }: Launch['site']): string {
  const confinement = project?.confinement;
  const words = textField(input, 'command')?.split(/[\s'"`;|&<>()=]+/) ?? [];
  const paths = [textField(input, 'file_path') ?? '', ...words].map((word) => absolutePath(word, cwd));
  if (confinement && paths.some((path) => hiddenBy(confinement, path) !== undefined)) return HIDDEN;
  if (confinement && paths.some((path) => isWithin(path, '/proc')))
    return 'the sandbox hides /proc, which holds the login';
  return 'remove the matching rule from permissions.deny, or the hook that blocks it, in your Claude settings';
}

/** Answers in place of the person whom Claude Code would ask. The user's deny rules have been applied before. */
export function refuseUnattended(
  call: ToolCall,
  { site, user }: Launch,
  userWantsToBeAsked: boolean,
): string | undefined {
  const { tool } = call;
  if (site.project === undefined) return 'only the files under review can be read';
  if (userWantsToBeAsked)
    return 'a rule under permissions.ask in your Claude settings needs a person; move it to permissions.allow';
  if (user?.permissionMode === 'bypassPermissions' || tool.startsWith('mcp__') || HARMLESS_TOOLS.includes(tool))
    return undefined;
  const confined = site.project.confinement !== undefined;
  if (tool === 'Bash' && confined) return undefined;
  if (EDIT_TOOLS.includes(tool) && (confined || isWithin(namedPath(call.input, site.cwd), site.cwd))) return undefined;
  const rule = `add "${tool}" or a narrower rule to permissions.allow in your Claude settings`;
  return tool === 'Bash' ? `${rule}, or set sandbox.enabled to true` : rule;
}

function namedPath(input: unknown, cwd: string): string {
  const named = textField(input, 'file_path') ?? textField(input, 'notebook_path') ?? '';
  return landingPath(absolutePath(named, cwd));
}

function absolutePath(named: string, cwd: string): string {
  return resolve(
    cwd,
    named.replace(/^~(?=\/)/, () => process.env.HOME ?? '/'),
  );
}
