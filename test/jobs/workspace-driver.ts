// Runs the workspace side of jobs in a process of its own, with shell commands in place of an agent.
// Takes a JSON list of steps on its input, and prints the outcome of each.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { FILTERS_ALLOWED } from '../../src/git/filters.ts';
import { WorkspacePool } from '../../src/jobs/workspace-pool.ts';
import { closeSandbox } from '../../src/sandbox/command.ts';

const { signal } = new AbortController();
const steps = JSON.parse(readFileSync(0, 'utf8'));
const pool = new WorkspacePool(steps[0].place.repo, () => false);

function work({ place, agent, branch, unfinished = false }) {
  return pool.lease('session', branch, async (slot) => {
    await slot.prepare(place, branch, signal);
    await slot.admitAgent(place, branch);
    const env = { ...process.env, ...FILTERS_ALLOWED };
    const { status, stdout, stderr } = spawnSync('sh', ['-ec', agent], { cwd: slot.tree, env, encoding: 'utf8' });
    if (status !== 0) throw new Error(`${agent} failed: ${stdout}${stderr}`);
    const { text: told } = await slot.view(place, branch).describeUnlanded();
    return { stdout, told, ...(await slot.save(place, branch, unfinished)) };
  });
}

const outcomes = [];
for (const step of steps) {
  const gate = (slot) => slot.runCommands({ ...step, timeoutMs: 60_000 }, signal);
  outcomes.push(await (step.agent === undefined ? pool.lease('gate', undefined, gate) : work(step)));
}
console.log(JSON.stringify(outcomes));
pool.close();
await closeSandbox();
