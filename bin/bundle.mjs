import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';

/** Libraries that go into the bundle: those made of many small files, which load faster there. */
const INLINED =
  /^(zod|yaml|commander|fastest-levenshtein|p-queue|bullmq|ioredis|string-width|cli-truncate|eventsource-parser|highlight\.js|@earendil-works\/pi-ai)(\/|$)/;
/** How long a bundle stays after its last use. */
const KEEP_MS = 7 * 24 * 3600 * 1000;

/**
 * Bundles the program, with its prompts, scripts and styles, into `folder`, which appears whole or not at all.
 * @param {string} root
 * @param {string} folder
 * @returns {Promise<void>}
 */
export async function bundle(root, folder) {
  removeUnused(dirname(folder));
  using draft = fs.mkdtempDisposableSync(`${folder}-`);
  await build({
    input: join(root, 'src/cli/main.ts'),
    cwd: root,
    platform: 'node',
    tsconfig: false,
    logLevel: 'silent',
    transform: { define: { ATARI_FOLDERS: JSON.stringify({ package: root, bundle: folder }) } },
    plugins: [
      {
        name: 'libraries',
        resolveId: { filter: { id: /^[@a-z]/ }, handler: resolveLibrary },
        renderChunk: withoutBuiltinImports,
      },
    ],
    output: { dir: draft.path, entryFileNames: 'main.mjs', chunkFileNames: '[name]-[hash].mjs', comments: false },
  });
  for (const name of ['src', 'config']) {
    fs.cpSync(join(root, name), join(draft.path, name), {
      recursive: true,
      filter: (file) => !/\.ts$|\/\.[^/]*$/.test(file),
    });
  }
  try {
    fs.renameSync(draft.path, folder);
  } catch (error) {
    // Another first run may have finished the same bundle.
    if (!fs.existsSync(folder)) throw error;
  }
}

/** @param {string} cache */
function removeUnused(cache) {
  for (const name of fs.readdirSync(cache)) {
    const used = fs.statSync(join(cache, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - used > KEEP_MS) fs.rmSync(join(cache, name), { recursive: true, force: true });
  }
}

/**
 * The bundle lies outside the package, so it names libraries by their full path.
 * @param {string} name
 * @param {string | undefined} importer
 * @returns {import('rolldown').ResolveIdResult}
 */
function resolveLibrary(name, importer) {
  // Its ES build, of which only the parts in use are bundled.
  if (name === 'yaml') return fileURLToPath(new URL('browser/index.js', import.meta.resolve('yaml/package.json')));
  if (INLINED.test(name) || !importer?.endsWith('.ts')) return null;
  return { id: import.meta.resolve(name), external: 'absolute' };
}

/**
 * An `import` of a part of Node reads all its exports, and so loads much that Node itself loads only on demand.
 * @param {string} chunk
 */
function withoutBuiltinImports(chunk) {
  // Sticky, so that only the imports at the top are met, and no text that looks like one.
  return chunk.replace(/import .*;\n/gy, (line) => {
    const [, whole, parts, name] = /^import (?:([\w$]+),? )?(?:(\{.*\}) )?from ("node:.+")/.exec(line) ?? [];
    if (name === undefined) return line;
    const targets = [whole, parts?.replaceAll(' as ', ': ')].filter(Boolean);
    return targets.map((target) => `const ${target} = process.getBuiltinModule(${name});\n`).join('');
  });
}
