// Completion in real, interactive shells, with Tab pressed in tmux.
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeProject } from '../support/fixtures.ts';
import { findProgram } from '../support/needs.ts';
import { ATARI } from '../support/project.ts';
import { hasTmux, Terminal } from '../tui/terminal.ts';

const BASH_COMPLETION = '/usr/share/bash-completion/bash_completion';
const SHELLS = {
  bash: [['--norc'], `. ${BASH_COMPLETION}; source <(atari completion bash)`],
  zsh: [['-f'], 'autoload -U compinit; compinit -u -D; source <(atari completion zsh)'],
  fish: [['--no-config', '-C', 'set fish_autosuggestion_enabled 0'], 'atari completion fish | source'],
} as const;

function projectWithBeads() {
  const project = makeProject({ files: { 'spec.md': 'Text\n' } });
  project.setBeads([
    { id: 'shop-11', title: 'Pay: $(touch ran) `touch ran` (touch ran)\n\x1b[2J\tx' },
    { id: 'shop-12', title: 'Second' },
    { id: 'shop-$(touch${IFS}ran)', title: 'Odd id' },
    { id: 'done-1', title: 'Landed', status: 'closed' },
  ]);
  return project;
}

for (const [shell, [flags, setUp]] of Object.entries(SHELLS)) {
  const path = findProgram(shell);
  test.skipIf(!hasTmux || !path || !existsSync(BASH_COMPLETION))(
    `${shell} completes commands, flags, beads and files, and runs nothing from a bead (needs ${shell}, tmux and bash-completion)`,
    async () => {
      const project = projectWithBeads();
      const bin = join(project.top, 'completed');
      mkdirSync(bin);
      symlinkSync(ATARI, join(bin, 'atari'));
      const env = { PATH: `${bin}:${dirname(process.execPath)}:${project.env.PATH}` };
      const terminal = new Terminal(project, [...flags], { env, program: [path as string] });
      onTestFinished(() => terminal.close());
      terminal.type(`${setUp}; echo RE''ADY\r`);
      await terminal.shows('READY');
      const completes = async (typed: string, ...shown: string[]) => {
        terminal.press('C-u');
        terminal.type(typed);
        await terminal.shows(...shown);
      };
      await completes('atari appr\t', 'atari approve');
      await completes('atari start --until\t', '--until-empty');
      await completes('atari undo \t', 'atari undo done-1');
      await completes('atari plan sp\t', 'atari plan spec.md');
      const title = shell === 'bash' ? [] : ['Pay: $(touch ran)'];
      await completes('atari tell \t\t\t', 'shop-11', 'shop-12', ...title);
      expect(project.has('ran')).toBe(false);
    },
  );
}

test('completion follows -C, and is silent where there is no tracker', async () => {
  const project = projectWithBeads();
  const ask = (...words: string[]) => project.run(['complete', '--', ...words], { cwd: project.top });
  expect((await ask('-C', project.root, 'events', '--bead', 'd')).stdout).toBe('done-1\tLanded\n:4\n');
  expect(await ask('tell', '')).toMatchObject({ code: 0, stdout: ':4\n', stderr: '' });
});
