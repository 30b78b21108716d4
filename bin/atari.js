#!/usr/bin/env node
// The package ships TypeScript, because an install script would break `npm install -g` from a git URL.
// The first run bundles it, and later runs start from that bundle for as long as the source is unchanged.
const fs = require('node:fs');
const path = require('node:path');

const root = path.dirname(__dirname);
// CommonJS starts in half the time, as V8's compiled code can be kept. Ink, which `attach` loads, is only for `import`.
const format = process.argv.includes('attach') ? 'esm' : 'cjs';
const folder = path.join(cacheFolder(), `${sourceStamp()}-${format}`);

void start();

async function start() {
  if (!fs.existsSync(folder)) await (await import('./bundle.mjs')).bundle(root, folder, format);
  if (format === 'esm') await import(require('node:url').pathToFileURL(path.join(folder, 'main.mjs')).href);
  else require('./load.js').load(path.join(folder, 'main.cjs'));
}

/** A package that belongs to another user, such as root, is bundled into the user's own cache. */
function cacheFolder() {
  if (fs.statSync(root).uid === process.getuid?.()) {
    try {
      fs.accessSync(root, fs.constants.W_OK);
      return path.join(root, 'node_modules', '.cache', 'atari');
    } catch {
      // It is on a read-only file system.
    }
  }
  const cache = process.env.XDG_CACHE_HOME || path.join(require('node:os').homedir(), '.cache');
  return path.join(cache, 'atari', 'bundles');
}

/** Changes whenever the package is moved, upgraded or edited. FNV-1a, as loading node:crypto costs more than the rest. */
function sourceStamp() {
  // A package manager writes every file anew, so in an installed package one file speaks for all.
  const sources = root.includes('/node_modules/') ? [] : [`${root}/bin/bundle.mjs`, ...sourcesIn(`${root}/src`)];
  let stamp = root;
  for (const file of [`${root}/package.json`, ...sources]) stamp += `;${fs.statSync(file).ctimeMs}`;
  let hash = 0x811c9dc5;
  for (let index = 0; index < stamp.length; index++) hash = Math.imul(hash ^ stamp.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}

/**
 * Three times as fast as `readdirSync` with `recursive`.
 * @param {string} parent
 * @returns {string[]}
 */
function sourcesIn(parent) {
  return fs.readdirSync(parent, { withFileTypes: true }).flatMap((entry) => {
    const file = `${parent}/${entry.name}`;
    return entry.isDirectory() ? sourcesIn(file) : /\.tsx?$/.test(file) ? file : [];
  });
}
