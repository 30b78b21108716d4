// The real Codex against a scripted Responses API. Shared by tests and benchmarks.
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import type { Project } from './project.ts';

const CODEX = join(import.meta.dirname, '../../node_modules/@openai/codex/bin/codex.js');
export const CODEX_KEY = 'dummy-codex-login';

const OFF = ['apps', 'plugins', 'remote_plugin', 'api_key_model_discovery', 'daemon_auto_start', 'daemon_updates'];

/** Installs Codex for the project's user, with the server at `url` as its provider, and nothing else to call. */
export function useCodex(project: Project, url: string, settings: object = {}) {
  const bin = join(project.top, 'bin');
  mkdirSync(bin);
  symlinkSync(CODEX, join(bin, 'codex'));
  const retries = { request_max_retries: 0, stream_max_retries: 0 };
  // The variable's name does not look like a secret's.
  const scripted = { name: 'scripted', base_url: url, env_key: 'SCRIPTED_LOGIN', wire_api: 'responses', ...retries };
  const config = {
    model: 'gpt-5.5',
    model_provider: 'scripted',
    model_providers: { scripted },
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    feedback: { enabled: false },
    otel: { exporter: 'none', metrics_exporter: 'none' },
    features: Object.fromEntries(OFF.map((name) => [name, false])),
    ...settings,
  };
  const home = join(project.home, '.codex');
  project.write({ [join(home, 'config.toml')]: stringify(config) });
  Object.assign(project.env, { PATH: `${bin}:${project.env.PATH}`, CODEX_HOME: home, SCRIPTED_LOGIN: CODEX_KEY });
}
