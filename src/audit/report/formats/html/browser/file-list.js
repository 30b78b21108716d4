// The list beside the coverage map. It gives the same facts to a keyboard or a screen reader, and finds any file.
import { element, linkButton, wordsOf } from './dom.js';
import { childrenOf, describe, readLevel } from './tree.js';

/** @import { Entry, Open } from './tree.js' */
/** @typedef {{ folder: Entry, text: string, read: unknown[] }} FileQuery */

const FIRST_LISTED = 200;

/**
 * @param {HTMLElement} list
 * @param {Entry[]} files Those of the whole tree.
 * @param {FileQuery} query
 * @param {Open} open
 */
export function listFiles(list, files, query, open) {
  const { entries, prefix, remark } = selectEntries(files, query);
  const append = (/** @type {number} */ from, /** @type {number} */ count) => {
    const to = Math.min(from + count, entries.length);
    for (const entry of entries.slice(from, to)) list.append(rowOf(entry, entry.path.slice(prefix.length), open));
    if (to === entries.length) return;
    // Each step is larger than the last, so that even a very long list takes few.
    const next = Math.min(4 * to, entries.length - to);
    const more = linkButton(`Show ${next} more`, () => {
      list.focus({ preventScroll: true });
      list.lastElementChild?.remove();
      append(to, next);
    });
    list.append(element('li', 'remark', `${to} of ${entries.length}. `, more));
  };
  list.replaceChildren(...(remark ? [element('li', 'remark', remark)] : []));
  append(0, FIRST_LISTED);
  list.scrollTop = 0;
}

/**
 * @param {Entry[]} files
 * @param {FileQuery} query
 * @returns {{ entries: Entry[], prefix: string, remark?: string }} `prefix` is left off each path.
 */
function selectEntries(files, { folder, text, read }) {
  const prefix = folder.parent ? `${folder.path}/` : '';
  // A path may be pasted from a shell, or from a finding with its lines.
  const words = wordsOf(text).map((word) => word.replace(/^\.\/|:\d+(-\d+)?$/g, ''));
  if (words.length + read.length === 0) return { entries: childrenOf(folder), prefix };
  const search = (/** @type {string} */ start) =>
    files.filter(
      ({ path, lines, linesRead }) =>
        path.startsWith(start) &&
        (read.length === 0 || (linesRead < lines && read.includes(linesRead === 0 ? 'unread' : 'partly'))) &&
        words.every((word) => (word.includes('/') ? path : path.slice(start.length)).toLowerCase().includes(word)),
    );
  const here = search(prefix);
  if (here.length > 0) return { entries: here, prefix };
  const elsewhere = words.length > 0 ? search('') : [];
  const remark = elsewhere.length > 0 ? 'None in this folder. In the whole tree:' : 'No file matches.';
  return { entries: elsewhere, prefix: '', remark };
}

/**
 * @param {Entry} entry
 * @param {string} label
 * @param {Open} open
 * @returns {HTMLElement}
 */
function rowOf(entry, label, open) {
  const swatch = element('i', `read-${readLevel(entry)}${entry.findings > 0 ? ' flagged' : ''}`);
  const title = entry.children ? linkButton(`${label}/`, () => open(entry)) : element('span', '', label);
  return element('li', 'entry', swatch, title, element('span', 'remark', describe(entry)));
}
