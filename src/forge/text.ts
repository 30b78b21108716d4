// Text on its way to a forge and back.
import type * as z from 'zod';

/** It has no width, and ends a word for the forge's parsers. */
const JOINER = '\u2060';
const ACTIVE =
  /(?<!\w)@(?=\w)|<(?=!--)|\b[cfr](?=(?:los(?:e[sd]?|ing)|ix(?:e[sd]|ing)?|esolv(?:e[sd]?|ing)|eopen(?:s|ed)?)[:\s]{1,9}(?:[\w./-]{0,200}[#!]\d|gh-\d|https?:))/gi;
const NOTE = /^<!-- atari (\{[^<>\n]*\}) -->\s*$/;

/** Makes a text mention nobody, close no issue and hide nothing. It reads the same. */
export function defuse(text: string): string {
  return text.replace(ACTIVE, `$&${JOINER}`);
}

export function restore(text: string): string {
  return text.replaceAll(JOINER, '');
}

/** Adds data that the forge keeps with a text, and does not show. */
export function withNote(text: string, note: object): string {
  const json = JSON.stringify({ v: 1, ...note }).replace(/[<>@#]|-(?=-)/g, jsonEscape);
  return `${text}\n\n<!-- atari ${json} -->`;
}

export function jsonEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Anybody can write a note, so it counts only in a text by a trusted author. */
export function splitNote<T>(whole: string, schema: z.ZodType<T>): { text: string; note?: T } {
  const start = whole.lastIndexOf('<!-- atari ');
  const json = start < 0 ? undefined : NOTE.exec(whole.slice(start))?.[1];
  if (json === undefined) return { text: whole };
  const text = whole.slice(0, start).replace(/\n\n$/, '');
  try {
    return { text, note: schema.parse(JSON.parse(json)) };
  } catch {
    return { text };
  }
}
