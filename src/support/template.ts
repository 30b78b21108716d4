import { readPackageFile } from './package-files.ts';

/** Such as `{{.BeadID}}`. The group is the name. */
export const TEMPLATE_VARIABLE = /\{\{-?\s*\.(\w+)\s*-?\}\}/g;

/** Replaces in one pass, so a value that looks like a variable stays text. Names match in any letter case. */
export function fillTemplate(template: string, values: Record<string, string>): string {
  const byName = new Map(Object.entries(values).map(([name, value]) => [name.toLowerCase(), value]));
  return template.replace(TEMPLATE_VARIABLE, (written, name: string) => byName.get(name.toLowerCase()) ?? written);
}

/** Fills a template that ships with atari. */
export function fillPackageFile(relative: string, values: Record<string, string> = {}): string {
  return fillTemplate(readPackageFile(relative).trimEnd(), values);
}
