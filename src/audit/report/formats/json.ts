import { showControls } from '../../../support/foreign-text.ts';

/** JSON leaves some controls raw that a terminal obeys. Written as escapes, they parse to the same value. */
export function renderJson(value: object): string {
  return `${showControls(JSON.stringify(value, null, 2))}\n`;
}
