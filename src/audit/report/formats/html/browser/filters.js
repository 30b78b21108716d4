// Search, filters, keys and links for the lists of findings.
import { element, find, wordsOf } from './dom.js';

/** @typedef {{ details: HTMLDetailsElement, text?: string }} Row */

const filterForm = document.querySelector('form');
if (filterForm !== null) startFilters(filterForm);

/** @param {HTMLFormElement} form */
function startFilters(form) {
  const search = find(form, '[name=query]', HTMLInputElement);
  const expand = find(form, '#expand', HTMLButtonElement);
  const lists = [...document.querySelectorAll('.list')].map((section) => ({
    section,
    rows: [...section.querySelectorAll('details')].map((details) => /** @type {Row} */ ({ details })),
  }));
  const all = lists.flatMap(({ rows }) => rows.map(({ details }) => details));
  const visible = () => all.filter((details) => !details.hidden);

  const apply = () => {
    const matches = matcherOf(form, wordsOf(search));
    for (const { section, rows } of lists) showMatches(section, rows, matches);
    const shown = visible().length;
    const status = find(form, '#filtered', HTMLElement);
    if (shown === all.length) return status.replaceChildren();
    const button = element('button', 'link', 'Clear filters');
    button.setAttribute('type', 'button');
    button.addEventListener('click', () => {
      clear();
      search.focus();
    });
    status.replaceChildren(`Showing ${shown} of ${all.length}. `, button);
  };
  const clear = () => {
    form.reset();
    apply();
  };
  const followLink = () => {
    const target = all.find((details) => `#${encodeURIComponent(details.id)}` === location.hash);
    if (target === undefined) return;
    if (target.hidden) clear();
    target.open = true;
    focusRow(target, 'start');
  };

  form.addEventListener('input', () => {
    apply();
    // From far down a long list, the few rows that are left would be out of view above.
    const first = lists[0]?.section;
    if (first !== undefined && first.getBoundingClientRect().top < 0) first.scrollIntoView();
  });
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    focusRow(visible()[0], 'nearest');
  });
  expand.addEventListener('click', () => {
    const open = expand.textContent === 'Expand all';
    for (const details of open ? visible() : all) details.open = open;
    expand.textContent = open ? 'Collapse all' : 'Expand all';
  });
  document.addEventListener('keydown', (event) => onKey(event, search, visible));
  window.addEventListener('hashchange', followLink);
  // Not sooner, as the browser takes the focus away when it goes to the fragment itself.
  window.addEventListener('load', followLink);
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
  return (row) =>
    choices.every(({ field, values }) => values.length === 0 || values.includes(row.details.dataset[field] ?? '')) &&
    words.every((word) => (row.text ??= row.details.textContent.toLowerCase()).includes(word));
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

/**
 * `/` goes to the search box, and `j` and `k` to the next and previous finding.
 * @param {KeyboardEvent} event
 * @param {HTMLInputElement} search
 * @param {() => HTMLDetailsElement[]} visible
 */
function onKey(event, search, visible) {
  const focused = document.activeElement;
  if (event.ctrlKey || event.metaKey || event.altKey || focused?.matches('[type=search]')) return;
  if (event.key === '/') {
    event.preventDefault();
    search.focus();
    search.select();
  } else if (event.key === 'j' || event.key === 'k') {
    const rows = visible();
    const current = rows.findIndex((details) => details.contains(focused));
    focusRow(rows[current + (event.key === 'j' ? 1 : -1)], 'nearest');
  }
}

/**
 * Focus alone would leave a row hidden under the filters, which stay in view.
 * @param {HTMLDetailsElement | undefined} details
 * @param {ScrollLogicalPosition} block
 */
function focusRow(details, block) {
  const summary = details?.querySelector('summary');
  summary?.focus({ preventScroll: true });
  summary?.scrollIntoView({ block });
}
