import { onTestFinished } from 'vitest';
import type { Project } from '../support/project.ts';
import { Terminal, type TerminalOptions } from './terminal.ts';

/** A terminal that is closed when the test ends. */
export function openTerminal(project: Project, args: string[], options?: TerminalOptions) {
  const terminal = new Terminal(project, args, options);
  onTestFinished(() => terminal.close());
  return terminal;
}
