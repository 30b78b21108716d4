import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';

/**
 * Libraries that go into the bundle: those made of many small files, which load faster there, and ES modules with a
 * default export, which CommonJS would import wrongly.
 */
const INLINED =
  /^(zod|yaml|commander|fastest-levenshtein|p-queue|bullmq|ioredis|string-width|cli-truncate|eventsource-parser|highlight\.js)(\/|$)/;
/** A daemon loads parts of its bundle on demand, so old bundles stay for a while. */
const KEEP_MS = 30 * 24 * 3600 * 1000;

/**
 * Bundles the program into `folder`, which appears whole or not at all.
 * @param {string} root
 * @param {string} folder
 * @param {'cjs' | 'esm'} format
 * @returns {Promise<void>}
 */
export async function bundle(root, folder, format) {
  const extension = format === 'cjs' ? 'cjs' : 'mjs';
  const cache = dirname(folder);
  mkdirSync(cache, { recursive: true });
  for (const name of readdirSync(cache)) {
    const built = statSync(join(cache, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - built > KEEP_MS) rmSync(join(cache, name), { recursive: true, force: true });
  }
  const draft = mkdtempSync(`${folder}-`);
  try {
    await build({
      input: join(root, 'src/cli/main.ts'),
      cwd: root,
      platform: 'node',
      tsconfig: false,
      logLevel: 'silent',
      transform: { jsx: 'react-jsx', define: { 'import.meta.dirname': JSON.stringify(join(root, 'src/support')) } },
      plugins: [
        {
          name: 'installed-libraries',
          resolveId: { filter: { id: /^[@a-z]/ }, handler: (name, importer) => resolveLibrary(name, importer, format) },
        },
      ],
      output: {
        dir: draft,
        format,
        strict: true,
        dynamicImportInCjs: false,
        entryFileNames: `main.${extension}`,
        chunkFileNames: `[name]-[hash].${extension}`,
        comments: false,
      },
    });
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    // Another first run may have finished the same bundle.
    if (!existsSync(folder)) throw error;
  }
}

/**
 * The bundle may lie outside the package, so it names libraries by their full path.
 * @param {string} name
 * @param {string | undefined} importer
 * @param {'cjs' | 'esm'} format
 * @returns {import('rolldown').ResolveIdResult}
 */
function resolveLibrary(name, importer, format) {
  // Its ES build, of which only the parts in use are bundled.
  if (name === 'yaml') return fileURLToPath(new URL('browser/index.js', import.meta.resolve('yaml/package.json')));
  if (INLINED.test(name) || (format === 'esm' && /^(ink|react)(\/|$)/.test(name)) || !/\.tsx?$/.test(importer ?? ''))
    return null;
  const url = import.meta.resolve(name);
  return { id: url.startsWith('file:') && format === 'cjs' ? fileURLToPath(url) : url, external: 'absolute' };
}
