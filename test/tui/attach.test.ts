// `atari attach` in a real terminal, on the real control server, with a drain that holds still.
import { describe, expect, it } from 'vitest';
import type { Observer } from '../../src/control/api.ts';
import { node, settings } from '../control/fake-drain.ts';
import { serveFake } from '../control/serve.ts';
import { makeProject } from '../support/fixtures.ts';
import { until } from '../support/project.ts';
import { openTerminal } from './open.ts';
import { stageSampleRun } from './sample-run.ts';
import { hasTmux, type TerminalOptions } from './terminal.ts';

async function attach(options: TerminalOptions & Parameters<typeof serveFake>[0] = {}) {
  const served = await serveFake(options);
  stageSampleRun(served.drain, served.bus);
  const terminal = openTerminal(served.project, ['attach'], options);
  await terminal.shows('12 passing');
  return { ...served, terminal };
}

/** Answers in two parts, and holds the second back until `finish` or a cancel. */
function slowObserver() {
  const state = { questions: [] as string[], cancelled: false, finish: () => {} };
  const observer: Observer = {
    conversation: () => ({ exchanges: [{ question: 'Earlier question', answer: 'Earlier answer' }], cost_usd: 0.25 }),
    async ask(question, signal, onUpdate) {
      state.questions.push(question);
      onUpdate({ type: 'text', text: 'First half' });
      await new Promise<void>((done) => signal.addEventListener('abort', (state.finish = () => done())));
      state.cancelled = signal.aborted;
      onUpdate({ type: 'text', text: ', second half' });
      onUpdate({ type: 'cost', cost_usd: 0.75 });
      onUpdate({ type: 'end' });
    },
  };
  return { observer, state };
}

it('says what to do without a drain, and without a terminal', async () => {
  const project = makeProject();
  expect(await project.run(['attach'])).toMatchObject({ code: 2, stderr: expect.stringContaining('atari start') });
  await serveFake({ project });
  expect(await project.run(['attach'])).toMatchObject({ code: 2, stderr: expect.stringContaining('events --follow') });
});

describe.skipIf(!hasTmux)('the UI (needs tmux)', () => {
  it('shows the state, the workers and what the drain waits for', async () => {
    const { terminal, drain } = await attach();
    const screen = await terminal.shows('Workers');
    expect(screen).toMatch(/● working {2}1 landed · 1 abandoned · 1 backing off · 1 ready.*\$4\.57 of \$20\.00/);
    expect(screen).toMatch(/shop-1 Checkout .* 1\/4/);
    expect(screen).toMatch(/1 shop-3 Round totals.* working +turn 7 +2m\d+s +\$0\.42 +Bash: npm test/);
    expect(screen).toContain('3 idle');
    const until = new Date(Date.now() + 5_430_000).toISOString();
    drain.current = { ...drain.current, state: 'waiting', reason: 'Usage limit', until };
    await terminal.shows(/Until [\d :-]+ \(1h\d+m left\): Usage limit/);
  });

  it('approves only the diff on the screen, asks first, and marks a guessed cost', async () => {
    const { terminal, drain, bus } = await attach({ size: [80, 24] });
    drain.current.cost_guessed = true;
    drain.items = [{ id: 'shop-3', kind: 'approval', title: 'Round', text: 'Unsure \x1b]0;x\x07', head: 'inbox' }];
    drain.shownDiff = { state: 'waiting', head: 'seen', patch: `diff --git a/a b/a\n@@\n+${'x'.repeat(100)}END\n` };
    const waits = { type: 'bead.waiting', bead_id: 'shop-3', reason: '', needs_approval: true, held: true } as const;
    bus.emit(waits);
    await terminal.shows('1 in the inbox', '~$4.57 guessed', 'Held by the review', 'i inbox');
    terminal.press('i', 'A');
    await terminal.shows('│ Unsure', /↪ x+END/, 'A approve');
    drain.shownDiff = { state: 'waiting', head: 'unseen', patch: '+Other\n' };
    bus.emit(waits);
    terminal.press('A', 'C-c', 'S', 'n', 'U', 'Escape');
    terminal.type('Ay');
    await terminal.shows('Did approve', '+Other');
    terminal.type('P9\r');
    await terminal.shows('is no priority');
    terminal.press('t');
    terminal.paste('Keep\nit');
    terminal.press('Enter');
    await terminal.shows('Did tell');
    expect(drain.calls).toEqual(['approve shop-3 seen', 'tell shop-3 Keep it']);
  });

  it('follows events until scrolled, filters them, and opens one', async () => {
    const { terminal, bus } = await attach();
    const say = (text: string) => bus.emit({ type: 'claude.text', bead_id: 'shop-5', text });
    terminal.press('Up');
    await terminal.shows(/›.*12 passing/);
    for (let index = 1; index <= 100; index++) say(`Line ${index}.`);
    expect(await terminal.shows('5/105')).not.toContain('Line 100.');
    terminal.press('Enter');
    await terminal.shows('second line of output');
    terminal.press('Escape');
    await terminal.hides('second line of output');
    terminal.press('f');
    expect(await terminal.shows('Events of shop-3')).not.toContain('Line ');
    terminal.press('f', 'G');
    await terminal.shows('following', 'Line 100.');
    terminal.type('/line 42\r');
    expect(await terminal.shows('Events /line 42', 'Line 42.')).not.toContain('Line 100.');
  });

  it('shows the tree in each view and density, and a bead in full', async () => {
    const { terminal, drain } = await attach({ config: settings({ graph: { density: 'minimal' } }) });
    drain.details = { last_error: 'The migration failed', diff_summary: 'db.js | 12 ++--' };
    terminal.press('B');
    await terminal.hides('Events');
    await terminal.shows(/├ ● shop-3 +│/, /├ ◌ shop-4 ← shop-3 +│/, '✗ shop-6', '↻ shop-7', '○ shop-8');
    terminal.press('d');
    await terminal.shows(/shop-3 Round totals to whole c… +│/);
    terminal.press('d');
    await terminal.shows(/shop-3 Round totals to whole cents before adding tax +running +│/);
    terminal.press('d');
    await terminal.shows(/shop-6 Upgrade the database +abandoned +P2 ×5 +\$3\.10/);
    terminal.press('j', 'c');
    expect(await terminal.shows('›▸ shop-1')).not.toContain('shop-4');
    terminal.press('l', 'l');
    await terminal.shows('›├ ● shop-3');
    terminal.press('G', 'k', 'k', 'Enter');
    await terminal.shows(/Attempts +5/, 'The migration failed', 'db.js | 12 ++--', 'About shop-6');
    terminal.press('q', 'a');
    expect(await terminal.shows('backlog', 'shop-9')).not.toContain('shop-6');
    terminal.press('a');
    await terminal.shows('closed', '└ ✓ shop-2');
  });

  it('refreshes the graph by itself, and when asked', async () => {
    const addBead = async (auto_refresh_interval: string) => {
      const { terminal, drain } = await attach({ config: settings({ graph: { auto_refresh_interval } }) });
      await terminal.shows('shop-8');
      drain.nodes = [...drain.nodes, node('shop-10', { title: 'Brand new' })];
      return terminal;
    };
    await (await addBead('200ms')).shows('Brand new');
    const manual = await addBead('0s');
    manual.press('C-l');
    await manual.shows('Brand new');
  });

  it('pauses, resumes and retries, and takes no pasted text for keys', async () => {
    const { terminal, drain } = await attach();
    await terminal.shows('shop-8');
    terminal.paste('pRyq\n');
    terminal.press('p');
    await terminal.shows('‖ paused');
    terminal.press('r');
    await terminal.shows('Resumed');
    terminal.press('R');
    await terminal.shows('Retry all 2');
    terminal.press('n', 'Tab', 'G', 'k', 'R');
    await terminal.shows('Retrying shop-7.');
    terminal.press('g', 'R', 'y');
    await terminal.shows('Retrying shop-6, shop-7.');
    expect(drain.calls).toEqual(['pause', 'resume', 'retry shop-7', 'retry all']);
  });

  it('streams an answer from the observer, and cancels one', async () => {
    const { observer, state } = slowObserver();
    const { terminal, drain } = await attach({ observer });
    terminal.press('o');
    await terminal.shows(/Events.*Beads.*Observer haiku.*\$0\.25/, 'Earlier answer');
    terminal.type('quit or pause? 日本x\x7f');
    terminal.paste('one\ntwo');
    terminal.press('Enter');
    expect(await terminal.shows('First half')).not.toContain('second half');
    state.finish();
    await terminal.shows('First half, second half', '$0.75', 'enter ask');
    terminal.type('Again\r');
    await until(() => state.questions.length === 2);
    terminal.press('Escape');
    await terminal.shows('Cancelled.');
    await until(() => state.cancelled);
    expect(state.questions).toEqual(['quit or pause? 日本one two', 'Again']);
    expect(drain.calls).toEqual([]);
  });

  it('obeys layout, show_cost and enabled', async () => {
    const config = settings({ observer: { layout: 'vertical', show_cost: false }, graph: { enabled: false } });
    const { terminal } = await attach({ config, observer: slowObserver().observer });
    terminal.press('b');
    await terminal.shows('Set graph.enabled');
    terminal.press('o');
    expect(await terminal.shows(/^╭─ Events/m, /^╭─ Observer/m)).not.toMatch(/\$0\.25|Beads/);
    const off = await attach({ config: settings({ observer: { enabled: false } }), observer: slowObserver().observer });
    off.terminal.press('O');
    expect(await off.terminal.shows('Set observer.enabled')).not.toContain('Observer');
  });

  it('fits 60x15 and follows a resize', async () => {
    const { terminal } = await attach({ size: [60, 15] });
    await terminal.shows(/^╰─{58}╯\n.*q detach\n$/m, '$4.57 of $20.00');
    terminal.press('b');
    await terminal.shows('Beads', '配送料');
    terminal.resize(200, 50);
    await terminal.shows(/Events.*Beads/, /^╰─{198}╯$/m);
    terminal.resize(40, 10);
    await terminal.shows('Too small');
    terminal.resize(60, 15);
    await terminal.shows(/^╰─{58}╯\n.*q detach\n$/m);
  });

  it('uses no colour under NO_COLOR, and still shows the focus', async () => {
    // oxlint-disable-next-line no-control-regex
    const colour = /\x1b\[(\d+;)*(3[0-8]|4[0-8]|9\d|10\d)[;m]/;
    expect((await attach()).terminal.screen({ styles: true })).toMatch(colour);
    const { terminal } = await attach({ env: { NO_COLOR: '1', CI: 'true' } });
    terminal.press('Tab');
    await terminal.shows('┏━ Beads', '╭─ Events', '›▾ shop-1');
    expect(terminal.screen({ styles: true })).not.toMatch(colour);
  });

  it('lets no text send an escape sequence', async () => {
    const { terminal, drain, bus } = await attach();
    const text = 'begin\x1b]2;TITLE\x07\x1b[?1049l\x1b[5;41m\x9b?25h\x1bc\r\n\x0e\u202eend';
    drain.nodes = [node(text, { title: text, status: text, blockers: [text] })];
    drain.details = { description: text, labels: [text], last_error: text };
    const active = drain.current.active.map((bead) => ({ ...bead, id: text, title: text, activity: text }));
    drain.current = {
      ...drain.current,
      active,
      reason: text,
      branch: text,
      epic: { id: text, title: text, closed: 0, total: 0 },
    };
    bus.emit({ type: 'error', bead_id: text, message: text });
    const visits = [
      [['C-l'], /● begin/],
      [['Enter'], 'message'],
      [['q', 'Tab', 'Enter'], 'Last error'],
    ] as const;
    await terminal.shows('Error: begin');
    for (const [keys, shown] of visits) {
      terminal.press(...keys);
      await terminal.shows(shown);
      expect(terminal.screen({ styles: true })).not.toContain('41m');
      expect(terminal.tmux('display', '-p', '#{alternate_on}#{cursor_flag}#{==:#{pane_title},TITLE}')).toBe('100\n');
    }
  });

  it('says how many events it missed while it was frozen', async () => {
    const { terminal, bus } = await attach();
    const pid = terminal.pidOf('attach');
    process.kill(pid, 'SIGSTOP');
    for (let index = 0; index < 5000; index++) bus.emit({ type: 'error', message: 'x'.repeat(1000) });
    process.kill(pid, 'SIGCONT');
    await terminal.shows(/\d+ events skipped/);
  });

  it('detaches on q and leaves the drain alone', async () => {
    const { terminal, drain } = await attach();
    terminal.press('?');
    await terminal.shows('leave; the drain goes on');
    terminal.press('?', 'q');
    await terminal.shows(/^Before\nDetached. The drain goes on.\nExit 0/);
    expect(terminal.restored).toBe(true);
    expect(drain.calls).toEqual([]);
  });

  it('leaves when the drain stops, and says why', async () => {
    const { terminal, bus, server } = await attach();
    bus.emit({ type: 'drain.stop', reason: 'the budget is spent', landed: 1, cost_usd: 20, exit_code: 3 });
    await server.close();
    await terminal.shows('the budget is spent\nExit 0');
    expect(terminal.restored).toBe(true);
  });

  it.each([
    ['SIGTERM', 143],
    ['SIGHUP', 129],
    ['SIGINT', 130],
  ])('restores the terminal on %s', async (signal, code) => {
    const { terminal } = await attach();
    expect(terminal.restored).toBe(false);
    process.kill(terminal.pidOf('attach'), signal);
    expect(await terminal.exitCode()).toBe(code);
    expect(terminal.restored).toBe(true);
  });

  it('restores the terminal when it crashes, and shows the error', async () => {
    const { terminal, drain } = await attach();
    drain.current = {} as never;
    await terminal.shows('Before\natari: unexpected error: TypeError', 'Exit 1');
    expect(terminal.restored).toBe(true);
  });
});
