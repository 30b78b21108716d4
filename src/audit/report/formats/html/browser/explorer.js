// The coverage map, and the list beside it that gives the same facts to a keyboard or a screen reader.
import { element, find, wordsOf } from './dom.js';
import { lump, readLevel, unpackTree } from './tree.js';
import { divide } from './treemap.js';

/** @import { Entry } from './tree.js' */
/** @import { Box } from './treemap.js' */
/** @typedef {(folder: Entry) => void} Open */

/** In pixels. The least area bounds the number of tiles, whatever the size of the tree. */
const MIN_TILE_AREA = 140;
const LABEL_HEIGHT = 18;
const MAX_LISTED = 200;

const explorerCard = document.getElementById('explorer');
if (explorerCard !== null) await startExplorer(explorerCard);

/** @param {HTMLElement} card */
async function startExplorer(card) {
  const { root, files } = await unpackTree(card.dataset.files ?? '');
  const map = find(card, '#map', HTMLElement);
  const list = find(card, '#entries', HTMLElement);
  const search = find(card, '#path-query', HTMLInputElement);
  let current = root;

  const drawMap = () => {
    const size = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
    map.replaceChildren(...tilesOf(current, size, size, open));
  };
  const drawList = () => {
    const words = wordsOf(search);
    const prefix = current === root ? '' : `${current.path}/`;
    const matches = (/** @type {Entry} */ { path }) =>
      path.startsWith(prefix) && words.every((word) => path.slice(prefix.length).toLowerCase().includes(word));
    const entries = words.length > 0 ? files.filter(matches) : childrenOf(current);
    const rows = entries.slice(0, MAX_LISTED).map((entry) => rowOf(entry, entry.path.slice(prefix.length), open));
    if (entries.length > MAX_LISTED)
      rows.push(element('li', 'remark', `${entries.length - MAX_LISTED} more; search to find one.`));
    list.replaceChildren(...(rows.length > 0 ? rows : [element('li', 'remark', 'No file matches.')]));
    list.scrollTop = 0;
  };
  /** @type {Open} */
  const open = (folder) => {
    // The button that was pressed is about to go, and the focus must not fall back to the top of the page.
    if (card.contains(document.activeElement)) list.focus({ preventScroll: true });
    current = folder;
    search.value = '';
    find(card, '#crumbs', HTMLElement).replaceChildren(...crumbsOf(folder.parent, open), element('b', '', folder.name));
    drawMap();
    drawList();
  };

  card.hidden = false;
  open(root);
  search.addEventListener('input', drawList);
  new ResizeObserver(drawMap).observe(map);
}

/**
 * @param {Entry} folder
 * @returns {Entry[]} Heaviest first.
 */
function childrenOf(folder) {
  return [...(folder.children?.values() ?? [])].sort((a, b) => b.weight - a.weight);
}

/**
 * @param {Entry} folder
 * @param {Box} box Where its children go.
 * @param {Box} whole The map. Tiles are placed in percent of it, so that they also fit a printed page.
 * @param {Open} open
 * @returns {HTMLElement[]}
 */
function tilesOf(folder, box, whole, open) {
  const least = (folder.weight * MIN_TILE_AREA) / (box.width * box.height);
  const children = childrenOf(folder);
  const entries = children.filter(({ weight }) => weight >= least);
  const small = children.slice(entries.length);
  entries.push(...(small.length > 1 ? [lump(small, folder)] : small));
  entries.sort((a, b) => b.weight - a.weight);

  return divide(entries, box).flatMap(({ item, box: { x, y, width, height } }) => {
    const labelled = width > 44 && height > LABEL_HEIGHT;
    const nested = item.children !== undefined && labelled && height > LABEL_HEIGHT * 2.5;
    const look = nested ? 'folder' : `read-${readLevel(item)}${item.findings > 0 ? ' flagged' : ''}`;
    const tile = element('div', look, labelled ? `${item.name}${item.children ? '/' : ''}` : '');
    tile.title = `${item.path}\n${describe(item)}`;
    const [left, wide] = [x, width].map((pixels) => `${(pixels * 100) / whole.width}%`);
    const [top, high] = [y, height].map((pixels) => `${(pixels * 100) / whole.height}%`);
    Object.assign(tile.style, { left, top, width: wide, height: high });
    tile.addEventListener('click', () => open(item.children ? item : folder));
    if (!nested) return [tile];
    const inner = { x: x + 3, y: y + LABEL_HEIGHT, width: width - 6, height: height - LABEL_HEIGHT - 3 };
    return [tile, ...tilesOf(item, inner, whole, open)];
  });
}

/**
 * @param {Entry} entry
 * @param {string} label
 * @param {Open} open
 * @returns {HTMLElement}
 */
function rowOf(entry, label, open) {
  const swatch = element('i', `read-${readLevel(entry)}${entry.findings > 0 ? ' flagged' : ''}`);
  const title = entry.children ? folderButton(entry, `${label}/`, open) : element('span', '', label);
  return element('li', '', swatch, title, element('span', 'remark', describe(entry)));
}

/**
 * @param {Entry | undefined} folder
 * @param {Open} open
 * @returns {(HTMLElement | string)[]}
 */
function crumbsOf(folder, open) {
  return folder ? [...crumbsOf(folder.parent, open), folderButton(folder, folder.name, open), ' / '] : [];
}

/**
 * @param {Entry} folder
 * @param {string} label
 * @param {Open} open
 * @returns {HTMLElement}
 */
function folderButton(folder, label, open) {
  const button = element('button', 'link', label);
  button.addEventListener('click', () => open(folder));
  return button;
}

/**
 * @param {Entry} entry
 * @returns {string}
 */
function describe({ children, files, filesRead, lines, linesRead, findings }) {
  const count = (/** @type {number} */ n, /** @type {string} */ noun) => `${n} ${noun}${n === 1 ? '' : 's'}`;
  const read =
    children || files > 1
      ? `${filesRead} of ${count(files, 'file')} opened`
      : `${linesRead} of ${count(lines, 'line')} read`;
  return findings === 0 ? read : `${read}, ${count(findings, 'finding')}`;
}
