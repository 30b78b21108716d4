// The real command in a real terminal: a tmux server of its own, with an environment built from nothing.
import { execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from '../support/needs.ts';
import { ATARI, type Project, until } from '../support/project.ts';

const TMUX = findProgram('tmux');
export const hasTmux = TMUX !== undefined;

/** Notes the terminal's modes before the command, and stays, so that the screen can still be read. */
const SHELL = 'trap : INT; echo "Before"; stty -g >"$0/before"; "$@"; echo "Exit $?"; while sleep 1; do :; done';

export interface TerminalOptions {
  size?: [columns: number, rows: number];
  env?: Record<string, string>;
  /** What to run in place of atari. */
  program?: string[];
}

export class Terminal {
  readonly #folder: string;
  readonly #env: Record<string, string>;
  #open = true;

  constructor(project: Project, args: string[], options: TerminalOptions = {}) {
    const { size = [120, 30], env = {}, program = [process.execPath, ATARI] } = options;
    this.#folder = mkdtempSync(join(project.top, 'tmux-'));
    this.#env = { ...project.env, LANG: 'C.UTF-8', ...env };
    const command = ['/bin/sh', '-c', SHELL, this.#folder, ...program, ...args];
    const window = ['-x', String(size[0]), '-y', String(size[1]), '-c', project.root];
    this.tmux(
      '-f',
      '/dev/null',
      'start-server',
      ';',
      'set',
      '-g',
      'status',
      'off',
      ';',
      'new',
      '-d',
      ...window,
      ...command,
    );
  }

  /** A tmux client in control mode: it takes commands on stdin and reports the command's output at once. */
  control() {
    return spawn(TMUX ?? 'tmux', ['-u', '-S', join(this.#folder, 's'), '-C', 'attach'], { env: this.#env });
  }

  tmux(...args: string[]) {
    const options = { env: this.#env, encoding: 'utf8', stdio: 'pipe' } as const;
    return execFileSync(TMUX ?? 'tmux', ['-u', '-S', join(this.#folder, 's'), ...args], options);
  }

  screen({ styles = false } = {}) {
    return this.tmux('capture-pane', '-p', ...(styles ? ['-e', '-N'] : []));
  }

  /** By tmux's names, such as `Enter`, `Down` and `C-c`. */
  press(...keys: string[]) {
    this.tmux('send-keys', ...keys);
  }

  type(text: string) {
    this.tmux('send-keys', '-l', '--', text);
  }

  paste(text: string) {
    this.tmux('set-buffer', '--', text, ';', 'paste-buffer', '-p');
  }

  resize(columns: number, rows: number) {
    this.tmux('resize-window', '-x', String(columns), '-y', String(rows));
  }

  /** Waits until the screen has all of these, and gives it. */
  shows(...wanted: (string | RegExp)[]) {
    return this.#waitFor(`show ${wanted.join(' and ')}`, (screen) => wanted.every((each) => has(screen, each)));
  }

  hides(unwanted: string | RegExp) {
    return this.#waitFor(`hide ${unwanted}`, (screen) => !has(screen, unwanted));
  }

  async exitCode() {
    return Number(/Exit (\d+)/.exec(await this.shows(/Exit \d+/))?.[1]);
  }

  /** The Node process on this terminal that has this argument. */
  pidOf(argument: string) {
    const table = execFileSync('ps', ['-ww', '-t', this.#value('#{pane_tty}'), '-o', 'pid=,args='], {
      encoding: 'utf8',
    });
    const rows = table.split('\n').filter((row) => !row.includes('/bin/sh') && row.split(' ').includes(argument));
    if (rows.length !== 1) throw new Error(`No single process has the argument ${argument}:\n${table}`);
    return Number.parseInt(rows[0] as string);
  }

  /** Whether the screen, the cursor, wrapping and the line modes are as they were before the command. */
  get restored() {
    const modes = execFileSync('/bin/sh', ['-c', 'stty -g <"$0"', this.#value('#{pane_tty}')], { encoding: 'utf8' });
    const flags = this.#value('#{alternate_on}#{cursor_flag}#{wrap_flag}');
    return flags === '011' && modes === readFileSync(join(this.#folder, 'before'), 'utf8');
  }

  /** Hangs up on whatever still runs in it. */
  close() {
    if (this.#open) this.tmux('kill-server');
    this.#open = false;
  }

  #value(format: string) {
    return this.tmux('display-message', '-p', format).trim();
  }

  async #waitFor(what: string, test: (screen: string) => boolean) {
    let screen = '';
    const probe = () => {
      const capture = this.tmux(
        'display-message',
        '-p',
        '#{alternate_on}#{cursor_x}#{cursor_y}',
        ';',
        'capture-pane',
        '-p',
      );
      screen = capture.slice(capture.indexOf('\n') + 1);
      // On the UI's screen, a cursor that is not at home means that a frame has arrived only in part.
      return /^(0|100\n)/.test(capture) && test(screen);
    };
    await until(probe).catch((cause) => {
      throw new Error(`The screen did not ${what}:\n${screen}`, { cause });
    });
    return screen;
  }
}

function has(screen: string, text: string | RegExp) {
  return typeof text === 'string' ? screen.includes(text) : text.test(screen);
}
