// Moving about the page: links, keys, Back, and the place in the address.
import { currentPlace, setPlace, viewIn } from './address.js';
import { find } from './dom.js';
import { clearFilters, visibleFindings } from './filters.js';

const COPIED_MS = 2000;

const sectionBar = find(document, '#sections', HTMLElement);
const results = find(document, '#results', HTMLElement);
const filterBar = results.querySelector('form');

document.addEventListener('click', onClick);
document.addEventListener('keydown', onKey);
document.addEventListener('scrollend', () => {
  if (currentPlace() !== '' && !isInView(document.getElementById(currentPlace()))) setPlace('', 'replaceState');
});
window.addEventListener('popstate', showPlace);
// Not sooner, as the browser takes the focus away when it goes to the fragment itself.
window.addEventListener('load', showPlace);
filterBar?.addEventListener('submit', () => choose(visibleFindings()[0]));
filterBar?.addEventListener('input', () => {
  // From far down a long list, the few rows that are left would be out of view above.
  if (results.getBoundingClientRect().top < 0 && coveredHeight() > sectionBar.offsetHeight) results.scrollIntoView();
});
if (filterBar) new ResizeObserver(clearTheBars).observe(filterBar);

/** @param {MouseEvent} event */
function onClick(event) {
  if (!(event.target instanceof Element) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const [link, copy, row] = ['a', '.copy', '.finding'].map((selector) =>
    /** @type {Element} */ (event.target).closest(selector),
  );
  if (link instanceof HTMLAnchorElement) {
    // The browser would drop the filters from the address.
    event.preventDefault();
    const { place } = viewIn(link.hash);
    const isFilteredOut = document.getElementById(place)?.closest('.finding[hidden]');
    if (isFilteredOut) clearFilters();
    setPlace(place, isFilteredOut ? 'replaceState' : 'pushState');
    showPlace();
  } else if (copy) {
    void copyLink(copy, row?.querySelector('a')?.href ?? location.href);
  } else if (row instanceof HTMLDetailsElement) {
    const closes = row.open && event.target.closest('summary');
    setPlace(closes ? '' : row.id, 'replaceState');
  }
}

/**
 * `/` goes to the search box, and `j` and `k` to the next and previous finding.
 * @param {KeyboardEvent} event
 */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.activeElement?.matches('[type=search], select'))
    return;
  if (event.key === 'j' || event.key === 'k') choose(neighbour(event.key === 'j' ? 1 : -1));
  if (event.key !== '/' || filterBar === null) return;
  event.preventDefault();
  const search = find(filterBar, '[name=query]', HTMLInputElement);
  search.focus();
  search.select();
}

/**
 * Counts from the finding that the reader chose, if that is still in view, and otherwise from the top of the view.
 * @param {1 | -1} step
 * @returns {HTMLDetailsElement | undefined}
 */
function neighbour(step) {
  const rows = visibleFindings();
  const chosen = [document.activeElement, document.getElementById(currentPlace())]
    .map((each) => each?.closest('#results details') ?? null)
    .find(isInView);
  if (chosen instanceof HTMLDetailsElement) return rows[rows.indexOf(chosen) + step];
  const edge = coveredHeight() - 2;
  const isAbove = (/** @type {Element} */ row) => row.getBoundingClientRect().top < edge;
  return step === 1 ? rows.find((row) => !isAbove(row)) : rows.findLast(isAbove);
}

/** @param {HTMLDetailsElement | undefined} row */
function choose(row) {
  if (row === undefined) return;
  bringToTop(row);
  setPlace(row.id, 'replaceState');
}

function showPlace() {
  const target = document.getElementById(currentPlace());
  const row = target?.closest('details');
  if (row) row.open = true;
  if (target) bringToTop(row ?? target);
}

/**
 * It also gets the focus, so that Tab and a screen reader go on from there.
 * @param {HTMLElement} target
 */
function bringToTop(target) {
  const focused = target.querySelector(':scope > summary') ?? Object.assign(target, { tabIndex: -1 });
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  // The observer runs only with the next frame, which may be too late for a link or a quick key.
  clearTheBars();
  target.scrollIntoView();
}

function clearTheBars() {
  results.style.setProperty('--covered', `${coveredHeight()}px`);
}

/**
 * @param {Element} button
 * @param {string} address
 */
async function copyLink(button, address) {
  try {
    await navigator.clipboard.writeText(address);
    button.textContent = 'Copied';
    setTimeout(() => (button.textContent = 'Copy link'), COPIED_MS);
  } catch {
    // A page that is served without TLS has no clipboard.
    prompt('Copy this link', address);
  }
}

/**
 * @param {Element | null} target
 * @returns {boolean}
 */
function isInView(target) {
  const box = target?.getBoundingClientRect();
  return box !== undefined && box.bottom > coveredHeight() + 2 && box.top < window.innerHeight;
}

/** @returns {number} How much of the view's top is taken by the bars that stay there. */
function coveredHeight() {
  const filters = filterBar && getComputedStyle(filterBar).position === 'sticky' ? filterBar.offsetHeight : 0;
  return sectionBar.offsetHeight + filters;
}
