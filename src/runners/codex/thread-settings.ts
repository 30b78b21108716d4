// What we lay over the user's own Codex settings. Their login, model and provider stay.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../../support/paths.ts';
import type { SessionSpec } from '../session.ts';
import type { CodexInstallation } from './installation.ts';

/** Codex's own default for `project_doc_max_bytes`. */
const LONGEST_INSTRUCTIONS = 32 * 1024;

const FEATURES_OFF = [
  // These act outside the sandbox.
  ['hooks', 'plugins', 'apps', 'browser_use', 'computer_use', 'skill_mcp_dependency_install', 'shell_snapshot'],
  // These spend where we cannot count or stop it, or go on after the session has ended.
  ['multi_agent', 'multi_agent_v2', 'goals', 'memories', 'image_generation', 'unbounded_connection_retries'],
  // A person's text would cut a paid reply short.
  ['instant_interrupt'],
].flat();

/** The parameters that starting and resuming a thread share. */
export function threadSettings(spec: SessionSpec, cwd: string, { localServers }: CodexInstallation): object {
  const own = spec.profile.kind === 'coder' ? spec.profile.instructions : '';
  return {
    cwd,
    model: spec.model,
    approvalPolicy: 'never',
    // The exec server is confined as a whole, and Codex's own sandbox does not work inside ours.
    sandbox: 'danger-full-access',
    developerInstructions: [own, projectInstructions(cwd)].filter(Boolean).join('\n\n'),
    config: {
      ...Object.fromEntries(FEATURES_OFF.map((name) => [`features.${name}`, false])),
      ...(spec.effort && { model_reasoning_effort: spec.effort }),
      // Otherwise Codex would obey the workspace's `.codex/`, and note in the user's settings that it trusts it.
      projects: { [cwd]: { trust_level: 'untrusted' } },
      mcp_servers: Object.fromEntries(localServers.map((name) => [name, { enabled: false }])),
      notify: [],
      web_search: 'disabled',
      // A login shell would set PATH anew, and lose `br` and `bd`.
      allow_login_shell: false,
      // The exec server has only what commands may see, and they need all of it.
      'shell_environment_policy.inherit': 'all',
      'shell_environment_policy.ignore_default_excludes': true,
    },
  };
}

/** Codex does not read these in a project that it does not trust. We read outside the sandbox, so no link may lead out. */
function projectInstructions(cwd: string): string {
  const path = ['AGENTS.override.md', 'AGENTS.md', 'CLAUDE.md']
    .map((name) => join(cwd, name))
    .find((file) => existsSync(file) && isWithin(realpathSync(file), cwd) && statSync(file).isFile());
  if (path === undefined) return '';
  return `# This project's instructions\n\n${readFileSync(path, 'utf8').slice(0, LONGEST_INSTRUCTIONS)}`;
}
