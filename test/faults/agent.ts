// The drain's scripted agent. Every prompt makes it write a new file, so that the loss of any session's work shows.
import type { ModelReply } from '../../src/demo/model-reply.ts';
import type { ModelRequest } from '../../src/demo/model-request.ts';
import { bash, beadOf, close, release, write } from '../support/agents.ts';
import type { Habit, Plan } from './plan.ts';

/** Beads that clash, and the user, all add a line at the end of this file. */
export const SHARED_FILE = 'shared.txt';
/** The gate fails while there is such a file. */
export const BROKEN = 'broken-';

export class Agent {
  /** The files of which the model was told that they are written, each with its bead. */
  readonly written = new Map<string, string>();
  readonly #habits: Map<string, Habit>;
  readonly #slipped = new Set<string>();
  #files = 0;

  constructor({ beads }: Plan) {
    this.#habits = new Map(beads.map(({ id, habit }) => [id, habit]));
  }

  reply(request: ModelRequest): ModelReply {
    const id = beadOf(request);
    const habit = this.#habits.get(id);
    const { step, results } = request;
    for (const { text, isError } of results) {
      const file = /work\/n-[\d-]+\.txt/.exec(text)?.[0];
      if (file !== undefined && !isError) this.written.set(file, id);
    }
    if (step === 0 && habit !== 'idles') return this.#work(id, habit);
    if (step > (habit === 'idles' ? 0 : 1)) return { text: 'Done.' };
    if (results.some(({ isError }) => isError) && habit !== 'idles') return release('A tool failed.');
    if (habit === 'quits' && this.#slips(id)) return release('Not yet.');
    return habit === 'forgets' && this.#slips(id) ? { text: 'That is all.' } : close();
  }

  #work(id: string, habit: Habit | undefined) {
    const file = `work/${id}-${++this.#files}.txt`;
    const shell = (...commands: string[]) =>
      bash(['mkdir -p work', `echo ${file} >${file}`, ...commands, `echo ${file}`].join(' && '));
    switch (habit) {
      case 'commits':
        return shell('git add work', 'git commit -qm Work');
      case 'clashes':
        return shell(
          `{ grep -vE '^[<=>]{7}|^${id}$' ${SHARED_FILE} && echo ${id}; } >"$TMPDIR/next"`,
          // A rename, so that neither a kill nor a full disk leaves half a file.
          `{ cp "$TMPDIR/next" next.tmp && mv next.tmp ${SHARED_FILE}; }`,
        );
      case 'breaks':
        return shell(this.#slips(id) ? `touch ${BROKEN}${id}` : `rm -f ${BROKEN}${id}`);
      default:
        return write(file, `${file}\n`);
    }
  }

  /** True once for each bead. */
  #slips(id: string) {
    return this.#slipped.size < this.#slipped.add(id).size;
  }
}
