// The person who works in the checkout while atari does, and who does what it asks.
import { spawnSync } from 'node:child_process';
import { appendFileSync, rmSync } from 'node:fs';
import { SHARED_FILE } from './agent.ts';
import type { Night, Strike } from './night.ts';
import { chooser, type Fault, type FaultKind } from './plan.ts';

export const OWN_FILE = 'mine.txt';

export class User {
  /** The lines that the user wrote, each with its file. */
  readonly edits = new Map<string, string>();
  /** The subjects of the user's commits. */
  readonly commits: string[] = [];
  readonly strikes: Partial<Record<FaultKind, Strike>> = {
    'index-lock': () => this.#leaveLock('index'),
    'ref-lock': (fault) => this.#leaveLock(chooser(fault)(['refs/heads/main', 'HEAD', 'refs/heads/atari/n-1'])),
    'user-edit': (fault) => this.#act(() => this.#edit(chooser(fault)([SHARED_FILE, SHARED_FILE, OWN_FILE]))),
    'user-commit': (fault) => this.#act(() => this.#commit(chooser(fault)([SHARED_FILE, OWN_FILE]))),
    'user-stash': () => this.#act(() => this.#stash()),
    'user-switch': (fault) => this.#act(() => this.#switchAway(fault)),
  };
  readonly #night: Night;
  readonly #locks = new Set<string>();
  #returnAt: number | undefined;

  constructor(night: Night) {
    this.#night = night;
  }

  /** `said` is what atari has printed since the last call. */
  async attend(said: string) {
    for (const lock of this.#locks) if (said.includes(lock)) this.#removeLock(lock);
    if (/in the way: .*\bshared\.txt/.test(said) && this.#hasEditIn(SHARED_FILE)) await this.#act(() => this.#commit());
    if (Date.now() > (this.#returnAt ?? Infinity)) await this.#act(() => this.#return());
  }

  /** Ends the night on the landing branch, with no lock left. True if that may have changed the tracker's file. */
  tidy() {
    for (const lock of this.#locks) this.#removeLock(lock);
    const away = this.#returnAt !== undefined;
    if (away) this.#return();
    return away;
  }

  /** On a full disk, the user's own git would lose the user's files. */
  async #act(action: () => void) {
    if (this.#night.suffered('full-project')) await this.#night.room;
    action();
  }

  #edit(file: string) {
    const line = `edit ${this.edits.size + 1} of the user`;
    appendFileSync(this.#night.project.path(file), `${line}\n`);
    this.edits.set(line, file);
  }

  #hasEditIn(file: string) {
    return [...this.edits.values()].includes(file);
  }

  #commit(file?: string) {
    if (file !== undefined) this.#edit(file);
    const subject = `Commit ${this.commits.length + 1} of the user`;
    if (this.#git('commit', '-qam', subject)) this.commits.push(subject);
  }

  #stash() {
    this.#edit(OWN_FILE);
    this.#git('stash', '-q');
  }

  #switchAway(fault: Fault) {
    const choose = chooser(fault);
    if (!this.#git('switch', '-qc', `side-${fault.variant}`)) return;
    this.#returnAt = Date.now() + choose([300, 2000, 3_600_000]);
    if (choose([true, false])) this.#commit(OWN_FILE);
  }

  #return() {
    if (this.#git('switch', '-q', 'main') || (this.#git('stash', '-q') && this.#git('switch', '-q', 'main')))
      this.#returnAt = undefined;
  }

  /** As a git that crashed does. It stays until atari, or the user's own git, names it. */
  #leaveLock(name: string) {
    const lock = `.git/${name}.lock`;
    const { project } = this.#night;
    spawnSync('mkdir', ['-p', project.path('.git/refs/heads/atari')]);
    // A git that is running may hold it for a moment.
    const take = 'for _ in 1 2 3 4 5; do (set -C; : >"$0") && exit; sleep 0.1; done; exit 1';
    if (spawnSync('sh', ['-c', take, project.path(lock)]).status === 0) this.#locks.add(lock);
    this.#night.note(`${lock} is left behind`);
  }

  #removeLock(lock: string) {
    this.#night.note(`the user removes ${lock}`);
    rmSync(this.#night.project.path(lock), { force: true });
    this.#locks.delete(lock);
  }

  #git(...args: string[]): boolean {
    const { root, env } = this.#night.project;
    const { status, stdout, stderr } = spawnSync('git', args, { cwd: root, env, encoding: 'utf8' });
    this.#night.note(`the user runs git ${args.join(' ')}${status === 0 ? '' : `: ${stderr.trim() || stdout.trim()}`}`);
    const left = [...this.#locks].find((lock) => stderr.includes(lock));
    if (left === undefined) return status === 0;
    this.#removeLock(left);
    return this.#git(...args);
  }
}
