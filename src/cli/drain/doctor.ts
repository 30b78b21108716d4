import type { Command } from 'commander';
import { describeLogin } from '../../runners/login.ts';
import type { AgentName } from '../../config/agents.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { agentsInUse, chooseAgent } from '../../drain/agent/choice.ts';
import { loadTemplate } from '../../drain/agent/prompt.ts';
import { openBacklog } from '../../drain/backlog.ts';
import { describeForge, usesForge } from '../../drain/forge-site.ts';
import { tryGates } from '../../drain/landing-site.ts';
import { StateStore } from '../../drain/state/store.ts';
import { openRepository } from '../../git/repository.ts';
import { EXIT, UsageError } from '../../support/errors.ts';
import { packageVersion } from '../../support/package-files.ts';
import { countOf, formatDuration, plainText } from '../../support/text.ts';
import { isFinished } from '../../tracker/tracker.ts';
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
  Forge: describeForge,
  Tracker: async (project) => {
    const { tracker, backlog } = await openBacklog(project);
    const { ready } = backlog.readiness(Date.now());
    const choices = ready.map((bead) => chooseAgent(bead, undefined, project.config.agent));
    const problems = choices.flatMap((choice) => ('problem' in choice ? choice.problem : []));
    if (problems.length > 0) throw new UsageError(problems.join('\n'));
    return `${tracker.backend} in ${tracker.place}: ${countOf(backlog.beads.size, 'bead')}, ${ready.length} ready`;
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
  Codex: async (project) =>
    runsHere(project) ? (await import('../../runners/codex/runner.ts')).describeCodex() : REMOTE,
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

/** A tracker that cannot be read is reported by its own check. */
async function agentsOf(project: LoadedConfig): Promise<Set<AgentName>> {
  const opened = await openBacklog(project).catch(() => undefined);
  const beads = [...(opened?.backlog.beads.values() ?? [])].filter((bead) => !isFinished(bead) && bead.type !== 'epic');
  return agentsInUse(beads, project.config.agent);
}

/** Makes every check that `start` makes, and asks the model nothing. */
export async function doctor(command: Command): Promise<void> {
  const project = loadDrainProject(command);
  print(`atari ${packageVersion()} on Node ${process.version}, in ${project.root}`);
  const failed = new Set<string>();
  const agents = await agentsOf(project);
  for (const [name, check] of Object.entries(CHECKS)) {
    if ((name === 'Login' && !agents.has('claude')) || (name === 'Codex' && !agents.has('codex'))) continue;
    if (name === 'Forge' && !usesForge(project.config)) continue;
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
