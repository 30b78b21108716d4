import type { Command } from 'commander';

export function addBeadCommands(_program: Command): void {}
