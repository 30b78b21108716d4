// A lander in this process, on real git and real workspaces, with no agent.
import { chmodSync } from 'node:fs';
import { onTestFinished, vi } from 'vitest';
import { configSchema } from '../../src/config/schema.ts';
import { openRepository } from '../../src/git/repository.ts';
import { LocalExecutor } from '../../src/jobs/local-executor.ts';
import { MergeLander } from '../../src/landing/merge-lander.ts';
import { makeProject } from '../support/fixtures.ts';
import type { Project } from '../support/project.ts';

export const never = new AbortController().signal;

/** Replaces this process's whole environment until the test ends. */
function useEnvironment(env: Record<string, string>) {
  for (const name of Object.keys({ ...process.env, ...env })) vi.stubEnv(name, env[name]);
  onTestFinished(() => void vi.unstubAllEnvs());
}

export function writeScripts(project: Project, scripts: Record<string, string>) {
  for (const [path, body] of Object.entries(scripts)) {
    project.write({ [path]: `#!/bin/sh\n${body}\n` });
    chmodSync(project.path(path), 0o755);
  }
}

export async function makeLanding({
  files = undefined as Record<string, string> | undefined,
  gates = ['true'],
  setup = [] as string[],
  config = {},
  env = {},
  create = (options): any => new MergeLander(options),
  /** Puts the project on a forge, and gives more options for `create`. */
  host = async (_project: Project, _repo, _config): Promise<object> => ({}),
} = {}) {
  const project = makeProject({ files });
  useEnvironment({ ...project.env, ...env });
  const settings = configSchema.parse({ sandbox: { enabled: false }, ...config });
  const repo = await openRepository(project.root, '');
  const executor = new LocalExecutor({ login: () => Promise.reject(new Error('No agent runs here.')), prices: {} });
  const events = [];
  const placeAt = (commit, base = commit) => ({
    kind: 'workspace',
    repo: repo.root,
    commit,
    base: { branch: repo.branch, commit: base },
    identity: repo.identity,
    setup: { commands: setup, timeoutMs: settings.verify.timeout },
    copy: [],
    sandbox: settings.sandbox,
  });
  const options = {
    repo,
    config: settings,
    gates,
    placeAt,
    executor,
    frozen: ['.beads', '.atari'],
    ...(await host(project, repo, settings)),
  };
  /** Each call stands for a new run of the program. */
  const open = (changes = {}) =>
    create({ ...options, emit: (event) => events.push(event), folder: `${project.top}/memory`, ...changes });
  const lander = open();
  onTestFinished(async () => {
    await lander.close();
    await executor.close();
  });

  /** Work on the tip that writes these files, or deletes those that are null. */
  const change = (
    id: string,
    edits: Record<string, string | Buffer | null> = { [`${id}.txt`]: `${id}\n` },
    more = {},
  ) => {
    const base = project.git('rev-parse', 'main');
    const folder = `${project.top}/work`;
    const git = (...args) => project.git('-C', folder, '-c', 'core.hooksPath=/dev/null', ...args);
    if (!project.has(folder))
      project.git('-c', 'core.hooksPath=/dev/null', 'worktree', 'add', '-q', '--detach', folder);
    git('checkout', '-qf', '--detach', base);
    for (const [path, content] of Object.entries(edits)) {
      if (content === null) git('rm', '-q', path);
      else project.write({ [`${folder}/${path}`]: content });
    }
    git('add', '-Af');
    git('commit', '-q', '--no-gpg-sign', '--allow-empty', '-m', 'Work');
    const work = { head: git('rev-parse', 'HEAD'), base };
    const isCurrent = async () => true;
    return { id, title: `Task ${id}`, type: 'task', summary: 'Did it.', confidential: false, work, isCurrent, ...more };
  };
  return {
    project,
    repo,
    options: options as any,
    lander,
    open,
    change,
    submit: (...args: Parameters<typeof change>) => lander.submit(change(...args), never),
    events: (type: string) => events.filter((event) => event.type === type),
  };
}
