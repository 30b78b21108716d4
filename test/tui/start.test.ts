// `atari start` and `atari attach` in a real terminal, with the real drain and Claude Code, and a scripted model.
import { describe, expect, it } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { isAlive, projectWithHeldAgent } from '../control/held-agent.ts';
import { makeProject, useScript } from '../support/fixtures.ts';
import { until } from '../support/project.ts';
import { openTerminal } from './open.ts';
import { hasTmux } from './terminal.ts';

async function startAtWork(args: string[] = [], options: Parameters<typeof projectWithHeldAgent>[0] = {}) {
  const run = await projectWithHeldAgent(options);
  const terminal = openTerminal(run.project, ['start', ...args]);
  await until(run.isHeld);
  await terminal.shows(/1 a-1 .*working/);
  const drain = Number(run.project.read('.atari/atari.pid'));
  return { ...run, terminal, drain, ui: terminal.pidOf('--owner') };
}

describe.skipIf(!hasTmux)('the UI of a real drain (needs tmux)', () => {
  it('shows a bead from its start to its landing, and stops an idle drain on q', async () => {
    const { terminal, release, project } = await startAtWork(['--graph-density', 'verbose'], {
      observer: () => ({ text: 'It wrote one file.' }),
    });
    await terminal.shows('Write: ', 'active · verbose', '● a-1');
    terminal.type('oWhat did it do?\r');
    await terminal.shows('It wrote one file.', 'enter ask');
    release();
    await terminal.shows('○ idle', '1 landed', 'Landed');
    terminal.press('BTab', 'a', 'a');
    await terminal.shows('›✓ a-1');
    terminal.press('Enter');
    await terminal.shows('1 file changed');
    terminal.press('q', 'q');
    await terminal.shows(/^Before\n.*Stopped with 1 bead landed.*\nExit 0/);
    expect(terminal.restored).toBe(true);
    expect(project.bead('a-1').status).toBe('closed');
  });

  it('lets a person stop, answer, approve, add and reprioritise at 80x24', async () => {
    const project = makeProject();
    project.configure({ verify: { commands: ['true'] }, sandbox: { enabled: false }, landing: { mode: 'approve' } });
    project.setBeads([{ id: 'a-1', title: 'Greet' }]);
    const write = (content: string) => call('Write', { file_path: 'hello.txt', content });
    const model = await useScript(project, ({ prompts, step }) => {
      const replies = [
        [write('Hello \x1b[2Jdraft\n'), { text: 'Thinking on.', delayMs: 600_000 }],
        [call('mcp__atari__ask', { question: 'Which language?' })],
        [write('Bonjour\n'), call('mcp__atari__close_bead', { summary: 'Greets in French.' })],
      ];
      const round = prompts.length === 1 ? 0 : prompts.at(-1)?.includes('French') ? 2 : 1;
      return replies[round]?.[step] ?? { text: 'Done.' };
    });
    const terminal = openTerminal(project, ['start'], { size: [80, 24] });
    await until(() => model.requests.some(({ step }) => step === 1));
    await terminal.shows('+1 -0 Write');
    terminal.press('D');
    await terminal.shows('in progress · 1 file +1 -0', /\+Hello .+\[2Jdraft/);
    terminal.press('L', 'S');
    await terminal.shows('Attempt 1', 'Stop a-1?');
    terminal.press('y');
    await terminal.shows('a-1 is stopped', 'a person stopped it', '○ idle');
    expect(project.bead('a-1').status).toBe('blocked');
    expect(project.git('diff', 'main...atari/a-1')).toContain('draft');
    terminal.press('Escape', 'B');
    await terminal.shows('■ a-1');
    terminal.press('R');
    await terminal.shows('1 in the inbox');
    terminal.press('i', 't');
    await terminal.shows('? question  a-1 Greet', 'Which language?', 'Answer a-1');
    terminal.type('French\r');
    await terminal.shows('! approval  a-1');
    expect(model.requests.at(-1)?.prompts.at(-1)).toContain('French');
    terminal.press('Enter');
    await terminal.shows('Greets in French.', '+Bonjour', 'A approve');
    terminal.type('Ay');
    await terminal.shows('a-1 landed as');
    expect(project.read('hello.txt')).toBe('Bonjour\n');
    terminal.type('pnSay goodbye\r');
    await terminal.shows('is added');
    terminal.press('B');
    await terminal.shows('Say goodbye');
    terminal.type('P0\r');
    await terminal.shows('now has the priority P0');
    const log = () => project.lines('.atari/atari.log');
    const changes = () => log().filter(({ type, bead_id }) => type === 'bead.changed' && bead_id === 'a-1');
    expect(changes().map(({ status }) => status)).not.toContain('closed');
    expect(log().flatMap(({ type, attempt }) => (type === 'iteration.start' ? attempt : []))).toEqual([1, 1, 1]);
    expect(project.lines('.beads/issues.jsonl').at(-1)).toMatchObject({ title: 'Say goodbye', priority: 0 });
    expect(project.lines('.beads/issues.jsonl').at(-1).created_by).not.toBe('atari');
  });

  it('asks before it stops running work, and then offers to force it', async () => {
    const { terminal, project } = await startAtWork([], { config: { shutdown: { graceful_timeout: '1h' } } });
    terminal.press('q');
    await terminal.shows('Stop the drain with 1 bead in progress?');
    terminal.press('n');
    await terminal.shows('● working', 'q quit');
    terminal.press('C-c');
    await terminal.shows('y/n');
    terminal.press('y');
    await terminal.shows('■ stopping', 'q force stop');
    terminal.press('q');
    await terminal.shows('Cut the running work short?');
    terminal.press('y');
    await terminal.exitCode();
    expect(terminal.restored).toBe(true);
    expect(project.git('diff', 'main...atari/a-1')).toContain('Agent was here');
  });

  it('lands work and exits while its UI is frozen', async () => {
    const { terminal, release, project, ui } = await startAtWork(['--until-empty']);
    process.kill(ui, 'SIGSTOP');
    release();
    expect(await terminal.exitCode()).toBe(0);
    expect(terminal.restored).toBe(true);
    expect(project.bead('a-1').status).toBe('closed');
  });

  it('goes on with plain lines when its UI is killed', async () => {
    const { terminal, release, ui } = await startAtWork(['--until-empty']);
    process.kill(ui, 'SIGKILL');
    await until(() => terminal.restored);
    release();
    await terminal.shows(/^Before\n/, 'Stopped with 1 bead landed', 'Exit 0');
  });

  it.each(['SIGTERM', 'SIGKILL'])('restores the terminal when the drain gets %s', async (signal) => {
    const { terminal, drain, ui } = await startAtWork();
    process.kill(drain, signal);
    await until(() => !isAlive(ui) && !isAlive(drain));
    expect(terminal.restored).toBe(true);
  });

  it('ends both processes when the terminal is closed', async () => {
    const { terminal, drain, ui, project } = await startAtWork();
    terminal.close();
    await until(() => !isAlive(ui) && !isAlive(drain));
    expect(project.lines('.atari/atari.log').at(-1).type).toBe('drain.stop');
  });

  it.each([
    [['--no-tui'], {}],
    [[], { ATARI_NO_TUI: '1' }],
  ])('gives plain lines with %j %j', async (args, env) => {
    const { project, isHeld } = await projectWithHeldAgent();
    const terminal = openTerminal(project, ['start', ...args], { env });
    await until(isHeld);
    await terminal.shows(/^Before\n/, 'Started (P2)');
    terminal.press('C-c');
    await terminal.shows('Stopped', 'Exit 130');
  });

  it('attaches to a daemon, leaves it running, and tells when it dies', async () => {
    const { project, isHeld } = await projectWithHeldAgent();
    await project.run(['start', '--daemon', '--observer-layout', 'vertical']);
    await until(isHeld);
    const [first, second] = [openTerminal(project, ['attach']), openTerminal(project, ['attach'])];
    await first.shows(/^╭─ Events/m, /^╭─ Beads/m, 'Write: ');
    first.press('p', 'q');
    expect(await first.exitCode()).toBe(0);
    await second.shows('‖ paused');
    process.kill(Number(project.read('.atari/atari.pid')), 'SIGKILL');
    await second.shows('ended without stopping', 'Exit 1');
    expect(second.restored).toBe(true);
  });
});
