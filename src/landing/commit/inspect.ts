// What a change may not add, whatever the gates say.
import { createReadStream, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { git, splitNul } from '../../git/git.ts';
import { diffTrees, type FileEdit } from '../../git/merge.ts';
import type { Secrets } from '../../sandbox/secrets.ts';
import type { NeedsRepair } from '../lander.ts';
import { listOf, sendBack } from '../refusals.ts';

const MB = 1024 * 1024;
/** No underline has a label. Markers of another size, or without one, count only as a whole set. */
const LABELLED_MARKER = /^(<{7}|>{7}) +[^\s<>]/;
const MARKER = /^(<{7,}|={7,}|>{7,})(?:\s|$)/;
/** Those that `catchUp` leaves are labelled with commits. */
const OUR_MARKER = /^(<{7,}|>{7,}) [0-9a-f]{40}/;
/** By its form, as the workspace may have been on another machine. */
const WORKSPACE_PATH = /\/atari\/workspaces\/[^/]+-[0-9a-f]{10}\/[\w-]+\/tree\b/;

/** What the added and removed lines of one file hold. */
interface FileScan {
  path: string;
  oldObject?: string;
  markers: string[];
  /** How many more lines than before name a workspace. */
  workspacePaths: number;
  secrets: { '+': Set<string>; '-': Set<string> };
}

export async function inspectChange(
  root: string,
  { from, to }: { from: string; to: string },
  { maxFileMb, secrets }: { maxFileMb: number; secrets: Secrets },
): Promise<NeedsRepair | undefined> {
  const edits = await diffTrees(root, from, to);
  const [large, twins] = await Promise.all([
    maxFileMb === 0 ? [] : findLargeFiles(root, edits, maxFileMb * MB),
    findTwins(root, edits, from, to),
  ]);
  if (large.length > 0) {
    const values = { Files: listOf(large), Limit: String(maxFileMb) };
    return sendBack('too-large', values, `Over the ${maxFileMb} MB of landing.max_file_mb: ${values.Files}.`);
  }
  if (twins.length > 0)
    return sendBack('same-name', { Files: listOf(twins) }, `These are one path on macOS: ${listOf(twins)}.`);
  const scans = await scanLines(root, from, to, secrets);
  const leaks = scans
    .map(({ path, secrets: found }) => ({ path, names: [...found['+'].difference(found['-'])] }))
    .filter(({ names }) => names.length > 0);
  if (leaks.length > 0) {
    const names = listOf([...new Set(leaks.flatMap((leak) => leak.names))]);
    const files = listOf(secrets.mask(leaks.map(({ path }) => path)));
    return sendBack(
      'secret',
      { Names: names, Files: files },
      `The work adds the secret value of ${names} to ${files}.`,
    );
  }
  const tied = listOf(scans.filter(({ workspacePaths }) => workspacePaths > 0).map(({ path }) => path));
  if (tied !== '') return sendBack('workspace-path', { Files: tied }, `The path of a workspace is in ${tied}.`);
  const marked: string[] = [];
  for (const scan of scans) if (await addsMarkers(root, scan)) marked.push(scan.path);
  if (marked.length === 0) return undefined;
  return sendBack('markers', { Files: listOf(marked) }, `Conflict markers remain in ${listOf(marked)}.`);
}

/** A file that was over the limit before, under any name, is one that the user chose to have. */
async function findLargeFiles(root: string, edits: FileEdit[], limit: number): Promise<string[]> {
  const isFile = ({ mode }: { mode: string }): boolean => mode.startsWith('100');
  const tooLarge = async (files: { object: string }[]): Promise<Set<string>> => {
    if (files.length === 0) return new Set();
    const input = files.map(({ object }) => `${object}\n`).join('');
    const sizes = (await git(root, ['cat-file', '--batch-check=%(objectsize)'], { input })).split('\n');
    return new Set(files.filter((_, index) => Number(sizes[index]) > limit).map(({ object }) => object));
  };
  const now = await tooLarge(edits.filter(isFile));
  const before = await tooLarge(now.size === 0 ? [] : edits.map((edit) => edit.before).filter(isFile));
  return edits
    .filter(({ object, before: old }) => now.has(object) && !before.has(object) && !before.has(old.object))
    .map(({ path }) => path);
}

/** Files and folders that only letter case or Unicode form tells apart, unless the project had them before. */
async function findTwins(root: string, edits: FileEdit[], from: string, to: string): Promise<string[]> {
  if (edits.every(({ before }) => before.mode !== '000000')) return [];
  const pathsIn = async (tree: string): Promise<string[]> =>
    splitNul(await git(root, ['ls-tree', '-rtz', '--name-only', tree]));
  const groups = Map.groupBy(new Set(await pathsIn(to)), (path) => path.normalize().toLowerCase());
  const twins = [...groups.values()].filter((paths) => paths.length > 1);
  const known = new Set(twins.length === 0 ? [] : await pathsIn(from));
  return twins.filter((paths) => paths.some((path) => !known.has(path))).flat();
}

/** The patch goes through a file, as it may not fit in memory. */
async function scanLines(root: string, from: string, to: string, secrets: Secrets): Promise<FileScan[]> {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'atari-patch-'));
  const patch = join(folder.path, 'patch');
  const format = ['-p', '-U0', '-M', '--text', '--full-index', '--no-prefix', '--diff-filter=d', `--output=${patch}`];
  await git(root, ['-c', 'core.quotePath=false', 'diff-tree', ...format, from, to]);
  // Node would end a line at these too, where git does not.
  const input = createReadStream(patch, 'utf8').map((text: string) => text.replace(/[\r\u2028\u2029]/g, ' '));
  const scans: FileScan[] = [];
  let inHeader = false;
  for await (const line of createInterface({ input })) {
    if (line.startsWith('diff --git ')) {
      scans.push({ path: '', markers: [], workspacePaths: 0, secrets: { '+': new Set(), '-': new Set() } });
      inHeader = true;
    }
    const scan = scans.at(-1);
    if (scan === undefined) continue;
    if (inHeader) {
      scan.oldObject ??= /^index (?!0+\.)(\w+)/.exec(line)?.[1];
      if (line.startsWith('+++ ')) scan.path = line.slice(4).trimEnd();
      inHeader = !line.startsWith('@@');
      continue;
    }
    const sign = line.charAt(0);
    if (sign !== '+' && sign !== '-') continue;
    for (const name of secrets.namesIn(line)) scan.secrets[sign].add(name);
    if (WORKSPACE_PATH.test(line)) scan.workspacePaths += sign === '+' ? 1 : -1;
    if (sign === '+' && MARKER.test(line.slice(1))) scan.markers.push(line.slice(1, 100));
  }
  return scans;
}

async function addsMarkers(root: string, { markers, oldObject }: FileScan): Promise<boolean> {
  if (markers.some((line) => OUR_MARKER.test(line))) return true;
  if (!isConflict(markers)) return false;
  return oldObject === undefined || !isConflict((await git(root, ['cat-file', 'blob', oldObject])).split('\n'));
}

function isConflict(lines: string[]): boolean {
  const signs = lines.filter((line) => MARKER.test(line)).map((line) => line.charAt(0));
  return lines.some((line) => LABELLED_MARKER.test(line)) || signs.join('').includes('<=>');
}
