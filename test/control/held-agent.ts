// A project with real beads whose scripted agents stay in mid-session until the test lets them go.
import { spawnSync } from 'node:child_process';
import { call } from '../../src/demo/model-reply.ts';
import type { Script } from '../../src/demo/scripted-model.ts';
import { makeProject, useScript } from '../support/fixtures.ts';

export async function projectWithHeldAgent({
  beads = [{ id: 'a-1' }] as object[],
  config = {},
  observer = (() => ({ text: 'No answer is scripted.' })) as Script,
  name = 'project',
} = {}) {
  const project = makeProject({ name });
  project.configure({ verify: { commands: ['true'] }, sandbox: { enabled: false }, ...config });
  project.setBeads(beads);
  let release = () => {};
  const released = new Promise<void>((done) => (release = done));
  const isObserver = ({ system }: { system: string }) => system.includes('You are the observer');
  const model = await useScript(project, async (request) => {
    if (isObserver(request)) return observer(request);
    if (request.step === 0)
      return call('Write', { file_path: `${request.sessionId}.txt`, content: 'Agent was here\n' });
    await released;
    return request.step === 1 ? call('mcp__atari__close_bead', { summary: 'Done' }) : { text: 'Finished.' };
  });
  return {
    project,
    release,
    isHeld: () => model.requests.some((request) => !isObserver(request) && request.step === 1),
    observerRequests: () => model.requests.filter(isObserver),
  };
}

/** A daemon that has ended stays a zombie where nothing reaps orphans. */
export function isAlive(pid: number) {
  return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim());
}
