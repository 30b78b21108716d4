import { nearestName } from '../../config/nearest-name.ts';
import type { Config } from '../../config/schema.ts';
import { UsageError } from '../../support/errors.ts';
import { readUserFile } from '../../support/files.ts';
import { fillPackageFile, TEMPLATE_VARIABLE } from '../../support/template.ts';

const TASK_VARIABLES = ['BeadID', 'BeadTitle', 'BeadDescription', 'BeadParent', 'Label'];

/** The user's prompt, or the default one. */
export function loadTemplate({ prompt, prompt_file: path }: Pick<Config, 'prompt' | 'prompt_file'>): string {
  const template = path === '' ? prompt : readUserFile(path, 'prompt file');
  if (template === undefined) throw new UsageError(`prompt_file: ${path} does not exist.`);
  if (path !== '' && template.trim() === '') throw new UsageError(`prompt_file: ${path} is empty.`);
  for (const { 0: written, 1: name = '', index } of template.matchAll(TEMPLATE_VARIABLE)) {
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
  return fillPackageFile(`src/drain/prompts/${name}.md`, values);
}
