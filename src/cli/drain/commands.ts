import type { Command } from 'commander';

export function addDrainCommands(_program: Command): void {}
