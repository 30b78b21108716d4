import type { Command } from 'commander';

type Actions = typeof import('./actions.ts');

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const load = (): Promise<Actions> => import('./actions.ts');

export function addBeadCommands(program: Command): void {
  const bead = program.command('bead').description('keep the backlog: add, list, show, update and close beads');
  const subcommand = (usage: string, description: string): Command =>
    bead.command(usage).description(description).option('--json', 'print JSON, in the shape that br prints');

  addFieldOptions(subcommand('add [title...]', 'add a bead and print its id; starts a tracker if there is none'))
    .alias('create')
    .option('-l, --labels <a,b>', 'labels', collect)
    .option('--label <a,b>', 'the same as --labels', collect)
    .option('--depends-on, --deps <id,type:id>', 'beads that it waits for, or edges of another type', collect)
    .action(async (words: string[], _options, command: Command) => (await load()).add(command, words));

  subcommand('list [text...]', 'list unfinished beads, the most urgent first; the text searches ids and titles')
    .option('--all', 'closed beads too')
    .option('--ready', 'only beads that can be started')
    .option('--blocked', 'only beads that wait')
    .option('-s, --status <a,b>', 'any of these statuses', collect)
    .option('-t, --type <a,b>', 'any of these types', collect)
    .option('-p, --priority <a,b>', 'any of these priorities', collect)
    .option('-l, --label <a,b>', 'all of these labels', collect)
    .option('-a, --assignee <name>', 'assigned to this name')
    .option('-u, --unassigned', 'assigned to nobody')
    .option('--parent <id>', 'children of this bead')
    .option('-n, --limit <count>', 'at most this many')
    .action(async (words: string[], _options, command: Command) => (await load()).list(command, words));

  subcommand('show <id...>', 'show beads with their texts and comments').action(
    async (ids: string[], _options, command: Command) => (await load()).show(command, ids),
  );

  addFieldOptions(subcommand('update <id...>', 'change beads; an empty value clears a field'))
    .option('--claim', 'take an open bead: in progress, and assigned to you')
    .option('--append-notes <text>', 'add to the notes')
    .option('-m, --comment <text>', 'add a comment')
    .option('-l, --add-label <a,b>', 'add labels', collect)
    .option('--label, --labels <a,b>', 'the same as --add-label', collect)
    .option('--remove-label <a,b>', 'remove labels', collect)
    .option('--set-labels <a,b>', 'replace all labels', collect)
    .option('--add-dep, --deps <id,type:id>', 'add beads that it waits for, or edges of another type', collect)
    .option('--remove-dep <id,id>', 'remove the edges to these beads', collect)
    .action(async (ids: string[], _options, command: Command) => (await load()).update(command, ids));

  subcommand('close <id...>', 'close beads; `update --status open` reopens them')
    .option('-r, --reason <text>', 'why')
    .action(async (ids: string[], _options, command: Command) => (await load()).close(command, ids));
}

function addFieldOptions(command: Command): Command {
  return command
    .option('--title <text>', 'title')
    .option('-d, --description <text>', 'what to do, and why')
    .option('--body-file <file>', 'read the description from a file, or from stdin with -')
    .option('--design <text>', 'how to do it')
    .option('--acceptance-criteria, --acceptance <text>', 'how to tell that it is done')
    .option('--notes <text>', 'notes')
    .option('-t, --type <type>', 'task, bug, feature, chore, epic or your own; an epic only groups other beads')
    .option('-p, --priority <0-4>', '0 or P0 is the most urgent; a new bead has 2')
    .option('-s, --status <status>', 'open, in_progress, blocked, deferred or closed')
    .option('-a, --assignee <name>', 'who has it')
    .option('--parent <id>', 'the epic or bead that it is part of')
    .option('--defer <when>', 'not ready before a date (2027-03-01), a time, "tomorrow" or a duration (+2d)')
    .option('--external-ref <text>', 'its name in another system');
}
