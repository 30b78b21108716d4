import { writeFileSync } from 'node:fs';
import { messageOf, UsageError } from '../support/errors.ts';
import { plainText } from '../support/text.ts';

/** Prints data for a person. */
export function print(text: string): void {
  process.stdout.write(`${plainText(text)}\n`);
}

/** Prints data for a program. */
export function printJson(value: unknown, indent = 2): void {
  process.stdout.write(jsonText(value, indent));
}

/** The controls that JSON allows raw are escaped too, as it may land on a terminal. */
export function jsonText(value: unknown, indent = 2): string {
  const escape = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(value, null, indent).replace(/[\u007f-\u009f\u2028\u2029]/g, escape)}\n`;
}

/** Prints progress or a notice, which is not part of a command's data. */
export function note(text: string): void {
  process.stderr.write(`${plainText(text)}\n`);
}

/** Writes the file of `--out`, and says so. */
export function writeOut(path: string, text: string, what: string): void {
  try {
    writeFileSync(path, text);
  } catch (error) {
    throw new UsageError(`--out ${path}: cannot write it (${messageOf(error).split(',')[0]}).`);
  }
  note(`Wrote ${what} to ${path}.`);
}
