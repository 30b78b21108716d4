import { nearestName } from '../../config/nearest-name.ts';
import type { Config } from '../../config/schema.ts';
import { UsageError } from '../../support/errors.ts';
import { readUserFile } from '../../support/files.ts';
import { readPackageFile } from '../../support/package-files.ts';

const VARIABLE = /\{\{-?\s*\.(\w+)\s*-?\}\}/g;
const TASK_VARIABLES = ['BeadID', 'BeadTitle', 'BeadDescription', 'BeadParent', 'Label'];

/** The user's prompt, or the default one. */
export function loadTemplate({ prompt, prompt_file: path }: Pick<Config, 'prompt' | 'prompt_file'>): string {
  const template = path === '' ? prompt : readUserFile(path, 'prompt file');
  if (template === undefined) throw new UsageError(`prompt_file: ${path} does not exist.`);
  if (path !== '' && template.trim() === '') throw new UsageError(`prompt_file: ${path} is empty.`);
  for (const { 0: written, 1: name = '', index } of template.matchAll(VARIABLE)) {
    // Other names stay text, as in `docker inspect --format '{{.State}}'`.
    if (!/^bead/i.test(name) || TASK_VARIABLES.some((known) => known.toLowerCase() === name.toLowerCase())) continue;
    const line = template.slice(0, index).split('\n').length;
    const meant = nearestName(name, TASK_VARIABLES);
    const advice = meant === undefined ? `There are ${TASK_VARIABLES.join(', ')}.` : `Did you mean {{.${meant}}}?`;
    throw new UsageError(`${path || 'prompt'}:${line}: ${written} is not a variable. ${advice}`);
  }
  return template.trim() === '' ? promptText('default') : template;
}

/** One of our own prompts. */
export function promptText(name: string, values: Record<string, string> = {}): string {
  return fillTemplate(readPackageFile(`src/drain/prompts/${name}.md`).trimEnd(), values);
}

/** Replaces in one pass, so a value that looks like a variable stays text. */
export function fillTemplate(template: string, values: Record<string, string>): string {
  const byName = new Map(Object.entries(values).map(([name, value]) => [name.toLowerCase(), value]));
  return template.replace(VARIABLE, (written, name: string) => byName.get(name.toLowerCase()) ?? written);
}
