import type { Command } from 'commander';
import type { Setting } from '../../config/layers.ts';
import { isPathKey, nest } from '../../config/load.ts';
import { maskCredentials } from '../../config/mask.ts';
import { clip } from '../../support/text.ts';
import { loadProject } from '../load-project.ts';
import { print, printJson } from '../output.ts';

const VALUE_COLUMN = 24;
const LONGEST_PROMPT = 60;

export function printConfig({ json }: { json?: boolean }, command: Command): void {
  const { root, settings } = loadProject(command);
  const shown = settings.map((setting) => ({ ...setting, value: inFileForm(setting, root) }));
  if (json) return printJson(nest(shown));
  const keyColumn = Math.max(...shown.map(({ key }) => key.length));
  const rows = shown.map(({ key, value, origin }) => {
    const text = asText(key === 'prompt' ? clip(value as string, LONGEST_PROMPT) : value);
    return `${key.padEnd(keyColumn)}  ${text.padEnd(VALUE_COLUMN)}  # ${fromRoot(origin, root)}`;
  });
  print(rows.join('\n'));
}

/** The value as a config file in this project would give it. */
function inFileForm({ key, value, written }: Setting, root: string): unknown {
  if (key.startsWith('executor.') && typeof value === 'string') return maskCredentials(value);
  if (isPathKey(key))
    return Array.isArray(value) ? value.map((path: string) => fromRoot(path, root)) : fromRoot(value as string, root);
  // Only a duration is read as another number than the one written.
  return typeof value === 'number' && Number(written) !== value ? String(written).trim() : value;
}

export function fromRoot(path: string, root: string): string {
  return path.startsWith(`${root}/`) ? path.slice(root.length + 1) : path;
}

function asText(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(asText).join(', ')}]`;
  return typeof value === 'string' && /^[\w./*~-]+$/.test(value) ? value : JSON.stringify(value);
}
