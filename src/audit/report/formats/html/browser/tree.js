/** @import { FileRow } from '../coverage.ts' */

/**
 * A file, or a folder with the totals of all that is in it. Only a folder has `children`.
 * @typedef {object} Entry
 * @property {string} name
 * @property {string} path
 * @property {Entry} [parent]
 * @property {Map<string, Entry>} [children]
 * @property {number} files
 * @property {number} lines
 * @property {number} linesRead
 * @property {number} findings
 * @property {number} weight Its share of the map.
 */

/** @typedef {(folder: Entry) => void} Open */

const TOTALS = /** @type {const} */ (['files', 'lines', 'linesRead', 'findings', 'weight']);

/**
 * @param {string} packed Rows as JSON, gzipped, in base64.
 * @returns {Promise<{ root: Entry, files: Entry[] }>}
 */
export async function unpackTree(packed) {
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  /** @type {FileRow[]} */
  const rows = await new Response(stream).json();
  const root = emptyEntry('All files');
  const files = rows.map(([path, lines, linesRead, findings]) => {
    // By the square root, so that one generated file does not crowd out the source.
    const totals = { files: 1, lines, linesRead, findings, weight: (lines + 1) ** 0.5 };
    return Object.assign(path.split('/').reduce(childOf, root), totals);
  });
  joinChains(addUp(root));
  return { root, files };
}

/**
 * @param {Entry} folder
 * @returns {Entry[]} Heaviest first.
 */
export function childrenOf(folder) {
  return [...(folder.children?.values() ?? [])].sort((a, b) => b.weight - a.weight);
}

/**
 * @param {Entry} top
 * @param {string} path
 * @returns {Entry} The folder of this path, or the nearest one above it.
 */
export function folderAt(top, path) {
  const next = top.children?.values().find((child) => child.children && `${path}/`.startsWith(`${child.path}/`));
  return next ? folderAt(next, path) : top;
}

/**
 * @param {Entry} entry
 * @returns {string}
 */
export function describe({ children, files, lines, linesRead, findings }) {
  const count = (/** @type {number} */ n, /** @type {string} */ noun) => `${n} ${noun}${n === 1 ? '' : 's'}`;
  const read =
    children || files > 1
      ? `${count(files, 'file')}, ${lines === 0 ? 100 : Math.floor((linesRead * 100) / lines)}% read`
      : `${linesRead} of ${count(lines, 'line')} read`;
  return findings === 0 ? read : `${read}, ${count(findings, 'finding')}`;
}

/**
 * One entry that stands for several of a folder's children.
 * @param {Entry[]} entries
 * @param {Entry} folder
 * @returns {Entry}
 */
export function lump(entries, folder) {
  return entries.reduce(add, emptyEntry(`${entries.length} smaller`, folder));
}

/**
 * From 0 for unread to 4 for read in full.
 * @param {Entry} entry
 * @returns {number}
 */
export function readLevel({ lines, linesRead }) {
  if (linesRead === 0) return 0;
  return linesRead >= lines ? 4 : Math.ceil((linesRead * 3) / lines);
}

/**
 * @param {string} name
 * @param {Entry} [parent]
 * @returns {Entry}
 */
function emptyEntry(name, parent) {
  const path = parent === undefined ? '' : `${parent.path}${parent.parent ? '/' : ''}${name}`;
  return { name, path, parent, files: 0, lines: 0, linesRead: 0, findings: 0, weight: 0 };
}

/**
 * @param {Entry} folder
 * @param {string} name
 * @returns {Entry}
 */
function childOf(folder, name) {
  folder.children ??= new Map();
  const child = folder.children.get(name) ?? emptyEntry(name, folder);
  folder.children.set(name, child);
  return child;
}

/**
 * @param {Entry} entry
 * @returns {Entry}
 */
function addUp(entry) {
  for (const child of entry.children?.values() ?? []) add(entry, addUp(child));
  return entry;
}

/**
 * A folder that holds only a folder joins with it, as in `main/java/com/`, which saves clicks and room on the map.
 * @param {Entry} folder
 */
function joinChains(folder) {
  const [only, second] = folder.children?.values() ?? [];
  if (folder.parent && only?.children && second === undefined) {
    Object.assign(folder, { name: `${folder.name}/${only.name}`, path: only.path, children: only.children });
    return joinChains(folder);
  }
  for (const child of folder.children?.values() ?? []) {
    child.parent = folder;
    joinChains(child);
  }
}

/**
 * @param {Entry} sum
 * @param {Entry} entry
 * @returns {Entry}
 */
function add(sum, entry) {
  for (const total of TOTALS) sum[total] += entry[total];
  return sum;
}
