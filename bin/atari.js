#!/usr/bin/env node
// The package ships TypeScript, because an install script would break `npm install -g` from a git URL.
// The first run bundles it, and later runs start from that bundle for as long as the source is unchanged.
const { accessSync, constants, existsSync, readdirSync, statSync } = process.getBuiltinModule('node:fs');
const path = process.getBuiltinModule('node:path');
const { pathToFileURL } = process.getBuiltinModule('node:url');

const root = path.dirname(import.meta.dirname);
const folder = path.join(cacheFolder(), sourceStamp());
if (!existsSync(folder)) {
  const { bundle } = await import('./bundle.js');
  await bundle(root, folder);
}
await import(pathToFileURL(path.join(folder, 'main.mjs')).href);

/** A package that belongs to another user, such as root, is bundled into the user's own cache. */
function cacheFolder() {
  try {
    accessSync(root, constants.W_OK);
    return path.join(root, 'node_modules', '.cache', 'atari');
  } catch {
    const home = process.getBuiltinModule('node:os').homedir();
    return path.join(process.env.XDG_CACHE_HOME || path.join(home, '.cache'), 'atari', 'bundles');
  }
}

/** Changes whenever the package is moved, upgraded or edited. FNV-1a, as loading node:crypto costs more than the rest. */
function sourceStamp() {
  const sources = readdirSync(path.join(root, 'src'), { recursive: true, encoding: 'utf8' });
  let stamp = root;
  for (const name of ['../package.json', '../bin/bundle.js', ...sources.filter((source) => /\.tsx?$/.test(source))]) {
    const { size, ctimeMs } = statSync(`${root}/src/${name}`);
    stamp += `${size}:${ctimeMs};`;
  }
  let hash = 0x811c9dc5;
  for (let index = 0; index < stamp.length; index++) hash = Math.imul(hash ^ stamp.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}
