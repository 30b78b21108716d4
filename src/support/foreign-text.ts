// What every format does with text from a model or from the audited code.

const CONTROLS = /(?![\t\n])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/**
 * Spells out control characters other than tab and newline, as in `\u202e`. They are shown and not dropped because
 * in a security report a hidden character may be the finding.
 */
export function showControls(text: string): string {
  return text.replace(/\r(?=\n|$)/g, '').replace(CONTROLS, spellOut);
}

/** For a name that must stay exact and on one line, such as a path. */
export function showName(name: string): string {
  return showControls(name.replace(/[\t\n\r]/g, spellOut));
}

/** Models mark identifiers with backticks. This is the only markup of theirs that a report honours. */
export const CODE_SPAN = /`([^`\n]+)`/;

export function paragraphsOf(text: string): string[] {
  const paragraphs = showControls(text).split(/\n[ \t]*\n/);
  return paragraphs.map((paragraph) => paragraph.trim()).filter((paragraph) => paragraph !== '');
}

export function spellOut(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16).padStart(4, '0');
  return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex}`;
}
