import { join } from 'node:path';
import { expect, it } from 'vitest';
import { until } from '../support/project.ts';
import { isAlive, projectWithHeldAgent } from './held-agent.ts';

it('starts through a relative -C, and is reached at a long path from anywhere', async () => {
  const name = 'deep'.repeat(30);
  const { project } = await projectWithHeldAgent({ name, beads: [] });
  const started = await project.run(['-C', name, 'start', '--daemon'], { cwd: project.top });
  const pid = Number(project.read('.atari/atari.pid'));
  expect(started).toMatchObject({ code: 0, stdout: `atari is running in the background (pid ${pid}).\n` });
  for (const TMPDIR of [project.home, project.root, undefined]) {
    const status = await project.run(['status', '--json'], { cwd: project.path('.beads'), env: { TMPDIR } });
    expect(JSON.parse(status.stdout).pid).toBe(pid);
  }
});

it("passes on the daemon's refusal and its exit code, and starts again after a SIGKILL", async () => {
  const { project } = await projectWithHeldAgent({ beads: [] });
  await project.run(['start', '--daemon']);
  const pid = Number(project.read('.atari/atari.pid'));
  const elsewhere = { XDG_STATE_HOME: join(project.top, 'state'), ATARI_PATHS_PID: join(project.top, 'pid') };
  const second = await project.run(['start', '--daemon', '--socket-path', '../other.sock'], { env: elsewhere });
  expect(second).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(`(pid ${pid})`) });
  process.kill(pid, 'SIGKILL');
  await until(() => !isAlive(pid));
  const third = await project.run(['start', '--daemon']);
  expect(third.code).toBe(0);
  expect(third.stderr).not.toContain('already running');
});

it('keeps its marker from gates', async () => {
  const config = { verify: { commands: ['test -z "$ATARI_DAEMON$NODE_CHANNEL_FD"'] } };
  const { project, release } = await projectWithHeldAgent({ config });
  release();
  await project.run(['start', '--daemon']);
  const gate = await until(() => project.lines('.atari/atari.log').find(({ type }) => type === 'gate.end'));
  expect(gate.passed).toBe(true);
});
