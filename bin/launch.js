// The package ships TypeScript, because an install script would break `npm install -g` from a git URL.
// The first run bundles it, and later runs start from that bundle for as long as the source is unchanged.
const fs = require('node:fs');
const path = require('node:path');

const DAY_MS = 24 * 3600 * 1000;
const root = path.dirname(__dirname);
const isCheckout = fs.existsSync(`${root}/.git`);

void launch();

async function launch() {
  const cache = cacheFolder();
  if (cache === undefined) {
    process.stderr.write('atari: no folder can be written for its cache. Set XDG_CACHE_HOME or TMPDIR to one.\n');
    process.exitCode = 2;
    return;
  }
  const folder = path.join(cache, sourceStamp());
  if (!fs.existsSync(folder)) await require('./bundle.mjs').bundle(root, folder);
  // A bundle that has not been marked for a week is deleted, and a daemon may run for months.
  const markUsed = () => fs.utimes(folder, new Date(), new Date(), () => {});
  if (Date.now() - fs.statSync(folder).mtimeMs > DAY_MS) markUsed();
  setInterval(markUsed, DAY_MS).unref();
  require('node:module').enableCompileCache(path.join(folder, 'compiled'));
  require(path.join(folder, 'main.mjs'));
}

/**
 * A running program loads parts of its bundle on demand, so the bundle lies where no upgrade or `npm ci` removes it.
 * @returns {string | undefined}
 */
function cacheFolder() {
  if (isCheckout && isOurs(root) && canUse(`${root}/.cache`)) return `${root}/.cache`;
  const os = require('node:os');
  const chosen = process.env.XDG_CACHE_HOME ?? '';
  const inHome = path.join(path.isAbsolute(chosen) ? chosen : path.join(os.homedir(), '.cache'), 'atari', 'bundles');
  if (path.isAbsolute(inHome) && canUse(inHome)) return inHome;
  const temporary = path.resolve(os.tmpdir(), `atari-bundles-${process.getuid?.()}`);
  return canUse(temporary) ? temporary : undefined;
}

/**
 * Makes the folder if need be. What lies in it is run, so one that another user made will not do.
 * @param {string} folder
 */
function canUse(folder) {
  try {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    fs.accessSync(folder, fs.constants.W_OK);
    return isOurs(folder);
  } catch {
    return false;
  }
}

/** @param {string} file */
function isOurs(file) {
  return fs.lstatSync(file).uid === process.getuid?.();
}

/** Changes whenever the package is moved, upgraded or edited. FNV-1a, as loading node:crypto costs more than the rest. */
function sourceStamp() {
  // A package manager writes every file anew, so in an installed package one file speaks for all.
  const folders = root.includes('/node_modules/') ? [] : ['bin', 'config', 'src'];
  const files = [`${root}/package.json`, ...folders.flatMap((name) => filesIn(`${root}/${name}`))];
  const stamp = `${root};${files.map((file) => fs.statSync(file).ctimeMs).join()}`;
  let hash = 0x811c9dc5;
  for (let index = 0; index < stamp.length; index++) hash = Math.imul(hash ^ stamp.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}

/**
 * Three times as fast as `readdirSync` with `recursive`. Editors' hidden files are left out.
 * @param {string} parent
 * @returns {string[]}
 */
function filesIn(parent) {
  return fs.readdirSync(parent, { withFileTypes: true }).flatMap((entry) => {
    const file = `${parent}/${entry.name}`;
    return entry.name.startsWith('.') ? [] : entry.isDirectory() ? filesIn(file) : file;
  });
}
