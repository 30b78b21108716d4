// Search and filters for the lists of findings.
import { followForm, formChanged } from './address.js';
import { find, linkButton, wordsOf } from './dom.js';

/** @typedef {{ details: HTMLDetailsElement, text?: string }} Row */

/** What a finding says. The page's own headings are not searched, nor the files that a call chain passes through. */
const CONTENT = '.title, .where, .prose, pre, .chain b, .lines div, .tag:not(.new, .persisting), .ids :is(a, code)';

const filterForm = document.querySelector('#filters');
if (filterForm instanceof HTMLFormElement) startFilters(filterForm);

/** @returns {HTMLDetailsElement[]} */
export function visibleFindings() {
  return [...find(document, '#results', HTMLElement).querySelectorAll('details')].filter((details) => !details.hidden);
}

export function clearFilters() {
  const form = find(document, '#filters', HTMLFormElement);
  form.reset();
  formChanged(form);
}

/** @param {HTMLFormElement} form */
function startFilters(form) {
  const search = find(form, '[name=query]', HTMLInputElement);
  const expand = find(form, '#expand', HTMLButtonElement);
  const lists = [...document.querySelectorAll('.list')].map((section) => ({
    section,
    rows: [...section.querySelectorAll('details')].map((details) => /** @type {Row} */ ({ details })),
  }));
  const all = lists.flatMap(({ rows }) => rows.map(({ details }) => details));
  const clear = linkButton('Clear filters', () => {
    clearFilters();
    search.focus();
  });

  followForm(form, 'results', () => {
    const matches = matcherOf(form, wordsOf(search.value));
    for (const { section, rows } of lists) showMatches(section, rows, matches);
    const shown = visibleFindings().length;
    const status = shown === all.length ? [] : [`Showing ${shown} of ${all.length}. `, clear];
    find(form, '#filtered', HTMLElement).replaceChildren(...status);
  });
  expand.addEventListener('click', () => {
    const open = expand.textContent === 'Expand all';
    for (const details of open ? visibleFindings() : all) details.open = open;
    expand.textContent = open ? 'Collapse all' : 'Expand all';
  });
  form.hidden = false;
}

/**
 * @param {HTMLFormElement} form
 * @param {string[]} words
 * @returns {(row: Row) => boolean}
 */
function matcherOf(form, words) {
  const data = new FormData(form);
  const choices = ['severity', 'status'].map((field) => ({ field, values: data.getAll(field) }));
  const folder = form.querySelector('select')?.value ?? '';
  const folders = [...form.querySelectorAll('option')].map(({ value }) => value);
  const tests = words.map((word) => {
    const within = (/** @type {string} */ path) => `/${path.toLowerCase()}`.includes(word.replace(/^\.?\/?/, '/'));
    // A word that names a folder with findings asks for the findings in it, and not for those that mention it.
    return word.endsWith('/') && folders.some(within)
      ? (/** @type {Row} */ row) => within(row.details.dataset.file ?? '')
      : (/** @type {Row} */ row) => (row.text ??= contentOf(row.details)).includes(word);
  });
  return (row) =>
    choices.every(({ field, values }) => values.length === 0 || values.includes(row.details.dataset[field] ?? '')) &&
    (row.details.dataset.file ?? '').startsWith(folder) &&
    tests.every((test) => test(row));
}

/**
 * @param {Element} details
 * @returns {string}
 */
function contentOf(details) {
  return Array.from(details.querySelectorAll(CONTENT), ({ textContent }) => textContent)
    .join('\n')
    .toLowerCase();
}

/**
 * @param {Element} section
 * @param {Row[]} rows
 * @param {(row: Row) => boolean} matches
 */
function showMatches(section, rows, matches) {
  let shown = 0;
  for (const row of rows) {
    const match = matches(row);
    row.details.toggleAttribute('hidden', !match);
    if (match) shown++;
  }
  find(section, '.count', HTMLElement).textContent = shown === rows.length ? `${shown}` : `${shown} of ${rows.length}`;
  find(section, '.rows', HTMLElement).hidden = shown === 0;
  find(section, '.no-match', HTMLElement).hidden = shown > 0;
}
