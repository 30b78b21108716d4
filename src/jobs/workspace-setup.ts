import type { Workspace } from '../git/workspace.ts';
import { textInside } from '../git/workspace-files.ts';
import { readTrackedFiles } from '../git/workspace-install.ts';
import type { CommandOutcome, WorkspacePlace } from './job.ts';
import { mayKeepInstall, planSetup, type SetupStep } from './workspace-setup-plan.ts';

/** Leaves what set-up would leave in a fresh clone. An install that is still good is not made again. */
export async function runSetup(
  { install, tree, brought }: Workspace,
  { repo, commit, setup, sandbox }: WorkspacePlace,
  run: (command: string) => Promise<CommandOutcome>,
): Promise<CommandOutcome> {
  const runAll = async (steps: SetupStep[]): Promise<CommandOutcome> => {
    for (const { command, shown } of steps) {
      const outcome = await run(command);
      if (outcome.kind === 'failed') return { ...outcome, stage: 'setup', command: shown };
      if (outcome.kind !== 'passed') return outcome;
    }
    return { kind: 'passed' };
  };
  const tracked = mayKeepInstall(setup.commands) ? await readTrackedFiles(repo, commit) : new Map<string, string>();
  const plan = planSetup(setup.commands, [...tracked.keys()], (path) => textInside(tree, path) ?? '');
  const recipe = JSON.stringify([plan.install, [...brought], tree, sandbox.enabled, process.version, process.env.PATH]);
  const inputs = { ...plan, tracked, recipe };
  if (!(await install.restore(inputs))) {
    await install.remove();
    if (plan.install.length > 0) {
      await install.begin();
      const outcome = await runAll(plan.install);
      if (outcome.kind !== 'passed') return outcome;
      await install.keep(inputs, [...brought.keys()]);
    }
  }
  return runAll(plan.rest);
}
