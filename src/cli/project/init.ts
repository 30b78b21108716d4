import { existsSync, lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { stringify } from 'yaml';
import { type ResolvedCommands, resolveCommands } from '../../config/detect.ts';
import { PROJECT_CONFIG } from '../../config/project-root.ts';
import { hideRuntimeFiles } from '../../config/runtime-files.ts';
import { codeOf, messageOf, UsageError } from '../../support/errors.ts';
import { readPackageFile } from '../../support/package-files.ts';
import { findBeadsFolder, findDatabase, TRACKER_FILE } from '../../tracker/locate.ts';
import { loadProject } from '../load-project.ts';
import { note, print } from '../output.ts';
import { fromRoot } from './config.ts';

/** Creates the config and the tracker where they are missing. It never writes over anything. */
export async function init({ dryRun = false }: { dryRun?: boolean }, command: Command): Promise<void> {
  const { root, config } = loadProject(command);
  const commands = resolveCommands(root, config);
  const beads = findBeadsFolder(root, process.env);
  const hasOtherTracker = findDatabase(beads) !== undefined || /^(br|bd|forge)$/.test(config.tracker.backend);
  const files = new Map([[join(root, PROJECT_CONFIG), configText(commands)]]);
  if (!hasOtherTracker) files.set(join(beads, TRACKER_FILE), '');

  for (const [path, content] of files) {
    const name = fromRoot(path, root);
    if (isTaken(path)) note(`Kept ${name}, which exists already.`);
    else if (dryRun) {
      note(`Would create ${name}${content === '' ? ', empty.' : ':'}`);
      if (content !== '') print(content.trimEnd());
    } else {
      create(path, content);
      note(`Created ${name}.`);
    }
  }
  if (dryRun) return;
  await hideRuntimeFiles(root, config);
  note(summary(root, commands));
}

function configText({ setup, verify }: ResolvedCommands): string {
  // An empty set-up stays on auto, so that it begins to install once the project has dependencies.
  const entries: Record<string, string> = {
    setup: setup.length > 0 ? entry('setup', setup) : '# setup: auto',
    commands: verify
      ? entry('commands', verify)
      : '# None was detected. Name yours here, such as:\n  # commands: ["./run-tests.sh"]',
  };
  return readPackageFile('src/cli/project/config-template.yaml').replace(
    /(\w+): DETECTED/g,
    (_, key: string) => entries[key] ?? '',
  );
}

function entry(key: string, commands: string[]): string {
  return stringify({ [key]: commands }, { lineWidth: 0 })
    .trimEnd()
    .replaceAll('\n', '\n  ');
}

/** A link counts, even one that leads nowhere. */
function isTaken(path: string): boolean {
  return existsSync(`${dirname(path)}/`) && lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function create(path: string, content: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { flag: 'wx' });
  } catch (error) {
    // The next run would keep half a config.
    if (codeOf(error) === 'ENOSPC') rmSync(path, { force: true });
    throw new UsageError(`Cannot create ${path}: ${messageOf(error)}.`);
  }
}

function summary(root: string, { setup, verify }: ResolvedCommands): string {
  const steps = [
    ...(existsSync(join(root, '.git'))
      ? []
      : ['Make this folder a repository with a first commit: git init, git add, git commit']),
    ...(verify ? [] : [`Name your test command under verify.commands in ${PROJECT_CONFIG}`]),
    'Add work:         atari bead add "What needs doing"',
    'Check the set-up: atari doctor',
    'Start:            atari start',
  ];
  return [
    '',
    `Set-up: ${setup.join(', ') || 'none needed'}`,
    `Gates:  ${verify ? verify.join(', ') || 'none, by choice' : 'none detected'}`,
    '',
    'Next:',
    ...steps.map((step, index) => `  ${index + 1}. ${step}`),
  ].join('\n');
}
