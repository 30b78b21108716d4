// The coverage map.
import { followForm, formChanged } from './address.js';
import { element, find, linkButton } from './dom.js';
import { listFiles } from './file-list.js';
import { childrenOf, describe, folderAt, lump, readLevel, unpackTree } from './tree.js';
import { divide } from './treemap.js';

/** @import { Entry, Open } from './tree.js' */
/** @import { Box } from './treemap.js' */

/** In pixels. The least area bounds the number of tiles, whatever the size of the tree. */
const MIN_TILE_AREA = 140;
const LABEL_HEIGHT = 18;

const explorerForm = document.getElementById('explorer');
if (explorerForm instanceof HTMLFormElement) await startExplorer(explorerForm);

/** @param {HTMLFormElement} form */
async function startExplorer(form) {
  // At once, so that what follows it does not move after the page has gone to its place.
  form.hidden = false;
  const { root, files } = await unpackTree(form.dataset.files ?? '');
  const map = find(form, '#map', HTMLElement);
  const list = find(form, '#entries', HTMLElement);
  const search = find(form, '[name=file]', HTMLInputElement);
  const path = find(form, '[name=map]', HTMLInputElement);
  /** @type {Entry | undefined} */
  let drawn;

  const drawMap = () => {
    const size = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
    map.replaceChildren(...tilesOf(drawn ?? root, size, size, open));
  };
  /** @type {Open} */
  const open = (folder) => {
    if (folder === drawn) return;
    // The button that was pressed is about to go, and the focus must not fall back to the top of the page.
    if (form.contains(document.activeElement)) list.focus({ preventScroll: true });
    path.value = folder.path;
    search.value = '';
    formChanged(form);
  };
  followForm(form, 'coverage', () => {
    const folder = folderAt(root, path.value);
    listFiles(list, files, { folder, text: search.value, read: new FormData(form).getAll('read') }, open);
    if (folder === drawn) return;
    drawn = folder;
    find(form, '#crumbs', HTMLElement).replaceChildren(...crumbsOf(folder.parent, open), element('b', '', folder.name));
    drawMap();
  });
  new ResizeObserver(drawMap).observe(map);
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
 * @param {Entry | undefined} folder
 * @param {Open} open
 * @returns {(HTMLElement | string)[]}
 */
function crumbsOf(folder, open) {
  return folder ? [...crumbsOf(folder.parent, open), linkButton(folder.name, () => open(folder)), ' / '] : [];
}
