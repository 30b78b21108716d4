// Loads the bundle's files with V8's compiled code from an earlier run. Node does this by itself only from version 22.
const fs = require('node:fs');
const path = require('node:path');
const { Script } = require('node:vm');

// A cache holds only the functions that its first run called, so each command that must be quick has its own.
const command = ['status', 'queue', 'events', 'bead', 'start'].find((name) => process.argv.includes(name)) ?? 'other';
/** @type {Map<string, { exports: unknown }>} */
const loaded = new Map();
/** @type {{ script: Script, cache: string }[]} */
const uncached = [];

/**
 * @param {string} file
 * @returns {unknown} Its exports.
 */
function load(file) {
  const known = loaded.get(file);
  if (known !== undefined) return known.exports;
  const chunk = { exports: {} };
  loaded.set(file, chunk);
  const cache = `${file}.${process.version}.${command}`;
  const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
  const source = `(function (exports, require, module) {${fs.readFileSync(file, 'utf8')}\n})`;
  const script = new Script(source, { filename: file, cachedData });
  if (cachedData === undefined) uncached.push({ script, cache });
  /** @param {string} name */
  const requireFromChunk = (name) =>
    name.startsWith('./') ? load(path.join(path.dirname(file), name)) : require(name);
  script.runInThisContext()(chunk.exports, requireFromChunk, chunk);
  return chunk.exports;
}

// At exit, the functions that were really called are compiled too.
process.once('exit', () => {
  for (const { script, cache } of uncached) {
    const draft = `${cache}.${process.pid}`;
    try {
      fs.writeFileSync(draft, script.createCachedData());
      fs.renameSync(draft, cache);
    } catch {
      // Without it, the next start is only slower.
    }
  }
});

module.exports = { load };
