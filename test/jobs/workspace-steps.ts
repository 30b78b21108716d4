import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import type { Project } from '../support/project.ts';

interface Step {
  /** Gates to run, or else a shell script that stands for an agent. */
  commands?: string[];
  agent?: string;
  branch?: string;
  unfinished?: boolean;
  /** By default, the tip of main. */
  at?: string;
  setup?: string[];
  copy?: string[];
  sandbox?: boolean;
}

/** Runs gates and agents' scripts in a project's workspaces, one after the other, and gives their outcomes. */
export function runSteps(project: Project, shared: Step, ...steps: Step[]): any[] {
  const base = { branch: 'main', commit: project.git('rev-parse', 'main') };
  const jobs = steps.map((own, index) => {
    const { at, setup = [], copy = [], sandbox = false, ...step } = { branch: `atari/s-${index}`, ...shared, ...own };
    const lists = { allow_domains: [], allow_read: [], allow_write: [], allow_env: [], allow_ports: [] };
    const place = {
      repo: project.root,
      commit: at === undefined ? base.commit : project.git('rev-parse', at),
      base,
      identity: { name: 'Test User', email: 'test@example.invalid' },
      setup: { commands: setup, timeoutMs: 60_000 },
      copy,
      sandbox: { enabled: sandbox, allow_unix_sockets: false, ...lists },
    };
    return { ...step, place };
  });
  const options = { env: project.env, input: JSON.stringify(jobs), encoding: 'utf8' } as const;
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [join(import.meta.dirname, 'workspace-driver.ts')],
    options,
  );
  if (status !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

/** Commits files, and gives the commit. */
export function commitOf(project: Project, files: Record<string, string>) {
  project.commit('Change', files);
  return project.git('rev-parse', 'HEAD');
}

export function changesOf(project: Project, commit: string, since = 'main') {
  return project
    .git('diff', '--name-status', '--no-renames', since, commit)
    .replaceAll('\t', ' ')
    .split('\n')
    .filter(Boolean);
}
