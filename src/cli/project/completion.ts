// Shell completion. The library writes the scripts and reads the command line; this adds beads and files.
import { type Complete, type RootCommand, script, ShellCompDirective } from '@bomb.sh/tab';
import tab from '@bomb.sh/tab/commander';
import { Command } from 'commander';
import { oneLine } from '../../support/text.ts';
import { type Bead, isFinished } from '../../tracker/tracker.ts';

/** The scripts expand and insert a value unquoted, so an id with any other character is not offered. */
const PLAIN_ID = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u;
const TITLE_LIMIT = 60;
const TRACKER_TIMEOUT_MS = 3000;

type BeadFilter = (bead: Bead) => boolean;

const unfinished: BeadFilter = (bead) => !isFinished(bead);
const any: BeadFilter = ({ status }) => status !== 'tombstone';
/** By command or option. Other commands take unfinished beads. */
const OFFERED: Record<string, BeadFilter> = {
  approve: ({ status }) => status === 'in_progress',
  retry: ({ status }) => status === 'open' || status === 'blocked',
  undo: ({ status, type }) => status === 'closed' && type !== 'epic',
  diff: any,
  log: any,
  'bead show': any,
  'bead update': any,
  '--bead': any,
  '--parent': unfinished,
  '--epic': (bead) => bead.type === 'epic' && unfinished(bead),
};

/** The library's handlers cannot wait, nor hand over to the shell. So they end its first pass, before it prints. */
class Wanted extends Error {
  readonly what: BeadFilter | 'files';

  constructor(what: BeadFilter | 'files') {
    super();
    this.what = what;
  }
}

export function printScript(shell: string): void {
  script(shell, 'atari', 'atari');
  // Without this, bash would complete no file names.
  if (shell === 'bash') console.log('compopt -o default atari');
}

/** `words` are those of the command line after `atari`, up to the one being typed. */
export async function complete(words: string[], command: Command): Promise<void> {
  let beads: Bead[] | undefined;
  const offer = (what: Wanted['what']) => (add: Complete) => {
    if (beads === undefined) throw new Wanted(what);
    for (const { id, title } of beads) add(id, oneLine(title, TITLE_LIMIT));
  };
  const completion = describe(command.parent ?? command, offer);
  const leaveToShell = (): void => console.log(`:${ShellCompDirective.ShellCompDirectiveDefault}`);
  if (words.at(-2) === '-C') return leaveToShell();
  try {
    completion.parse([...words]);
  } catch (error) {
    if (!(error instanceof Wanted)) throw error;
    if (error.what === 'files') return leaveToShell();
    // A prompt is no place for an error, such as that there is no tracker here.
    const all = await readBeads(words, command).catch(() => []);
    beads = all.filter(error.what).filter(({ id }) => PLAIN_ID.test(id));
    completion.parse([...words]);
  }
}

function describe(program: Command, offer: (what: Wanted['what']) => (add: Complete) => void): RootCommand {
  // The library adds a `complete` of its own to the program that it is given.
  const copy = new Command(program.name());
  for (const option of program.options) copy.addOption(option);
  for (const each of program.commands) if (each.name() !== 'complete') copy.addCommand(each);
  const completion = tab(copy);
  completion.commands.delete('complete');
  const visit = (command: Command, path: string): void => {
    const known = path === '' ? completion : completion.commands.get(path);
    for (const [name, argument] of known?.arguments ?? []) {
      if (name === 'file') argument.handler = offer('files');
      if (name === 'id' || name === 'ids') argument.handler = offer(OFFERED[path] ?? unfinished);
    }
    for (const { long = '', flags } of command.options) {
      const option = known?.options.get(long.slice(2));
      const what = /<(file|dir)>/.test(flags) ? 'files' : OFFERED[long];
      if (option && what) option.handler = offer(what);
    }
    for (const child of command.commands) visit(child, `${path} ${child.name()}`.trim());
  };
  visit(copy, '');
  return completion;
}

async function readBeads(words: string[], command: Command): Promise<Bead[]> {
  const [{ loadProject }, { openPersonTracker }] = await Promise.all([
    import('../load-project.ts'),
    import('../../drain/backlog.ts'),
  ]);
  if (words.includes('-C')) process.chdir(words[words.lastIndexOf('-C') + 1] ?? '.');
  const project = loadProject(command);
  const tracker = { ...project.config.tracker, timeout: TRACKER_TIMEOUT_MS };
  const { beads } = await (await openPersonTracker({ ...project, config: { ...project.config, tracker } })).read();
  return [...beads.values()];
}
