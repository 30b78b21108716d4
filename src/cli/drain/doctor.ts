import type { Command } from 'commander';
import { describeLogin } from '../../runners/login.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { loadTemplate } from '../../drain/agent/prompt.ts';
import { openBacklog } from '../../drain/backlog.ts';
import { tryGates } from '../../drain/landing-site.ts';
import { StateStore } from '../../drain/state/store.ts';
import { openRepository } from '../../git/repository.ts';
import { EXIT, UsageError } from '../../support/errors.ts';
import { packageVersion } from '../../support/package-files.ts';
import { countOf, formatDuration, plainText } from '../../support/text.ts';
import { print } from '../output.ts';
import { requireCommands, requireLogin, requireSandbox, runsHere } from '../../drain/requirements.ts';
import { loadDrainProject } from './project.ts';

type Examination = (project: LoadedConfig, failed: Set<string>) => string | Promise<string | undefined>;

const REMOTE = "each remote worker's own";

const CHECKS: Record<string, Examination> = {
  Config: ({ config }) => {
    loadTemplate(config);
    const { problem } = new StateStore(config);
    return `valid${problem === undefined ? '' : `; the state file ${problem}, and will be set aside`}`;
  },
  Git: async ({ root, config }) => {
    const { branch, identity } = await openRepository(root, config.workspace.branch);
    return `work lands on ${branch} as ${identity.name} <${identity.email}>`;
  },
  Tracker: async (project) => {
    const { tracker, backlog } = await openBacklog(project);
    const { ready } = backlog.readiness(Date.now());
    return `${tracker.backend} in ${tracker.folder}: ${countOf(backlog.beads.size, 'bead')}, ${ready.length} ready`;
  },
  Gates: (project) => {
    const { setup, verify } = requireCommands(project);
    return `${verify.join('; ') || 'none, so work lands unchecked'}${setup.length > 0 ? `\nSet-up: ${setup.join('; ')}` : ''}`;
  },
  Login: async (project) =>
    runsHere(project)
      ? describeLogin(await requireLogin(project))
          .join('\n')
          .replace(/^Login: /, '')
      : REMOTE,
  Sandbox: async (project) => {
    if (!runsHere(project)) return REMOTE;
    await requireSandbox(project);
    return project.config.sandbox.enabled
      ? 'works'
      : 'off: gates run unconfined, and Bash has what your Claude rules allow';
  },
  Trial: async (project, failed) => {
    if (!runsHere(project)) return 'left to `start`, which runs it on a remote worker';
    if (failed.has('Git') || failed.has('Gates') || failed.has('Sandbox')) return undefined;
    return `set-up and gates pass on a fresh checkout, in ${formatDuration(await tryGates(project))}`;
  },
};

/** Makes every check that `start` makes, and asks the model nothing. */
export async function doctor(command: Command): Promise<void> {
  const project = loadDrainProject(command);
  print(`atari ${packageVersion()} on Node ${process.version}, in ${project.root}`);
  const failed = new Set<string>();
  for (const [name, check] of Object.entries(CHECKS)) {
    const show = (mark: string, text: string): void =>
      print(`${mark.padEnd(6)}${name.padEnd(9)}${plainText(text).replaceAll('\n', `\n${' '.repeat(15)}`)}`);
    try {
      const found = await check(project, failed);
      show(found === undefined ? '-' : 'ok', found ?? 'not run');
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      failed.add(name);
      show('FAIL', error.message);
      process.exitCode = EXIT.usage;
    }
  }
}
