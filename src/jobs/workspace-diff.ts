// Looks at an agent's work while it goes on, from any process.
import { mkdtempDisposableSync, readFileSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withoutGitLocation } from '../git/git.ts';
import { PATCH_OPTIONS } from '../git/patches.ts';
import { WorkspaceShell } from '../git/workspace-shell.ts';
import { UsageError } from '../support/errors.ts';
import { entriesOf, poolFolder, UNSAVED, Unsaved } from './workspace-folders.ts';

const TIMEOUT_MS = 60_000;
const MOST_BYTES = 64 * 1024 * 1024;
/** The index is a copy, since the agent may be using its own. */
const DIFF = `cp -p .git/index "$SCRATCH/index" && export GIT_INDEX_FILE="$SCRATCH/index" &&
  git rev-parse --verify "$BASE^{commit}" >/dev/null && { git add -AN --ignore-errors; git update-index -q --refresh; true; } >&2 &&
  git diff-index ${PATCH_OPTIONS.join(' ')} "$BASE" -- | head -c ${MOST_BYTES}`;

export interface UnsavedWorkQuery {
  repo: string;
  branch: string;
  /** Where the diff starts. By default, that is where the session started. */
  base: string | undefined;
  sandboxed: boolean;
}

/** The patch of the workspace that holds work for a branch, with its new files. Undefined if none on this machine does. */
export async function readUnsavedWork({
  repo,
  branch,
  base,
  sandboxed,
}: UnsavedWorkQuery): Promise<string | undefined> {
  const pool = poolFolder(repo);
  const slots = entriesOf(pool).map((name) => ({ folder: join(pool, name), unsaved: unsavedIn(join(pool, name)) }));
  const slot = slots.find(({ unsaved }) => unsaved?.branch === branch);
  if (slot?.unsaved === undefined) return undefined;
  const [{ runConfined }, { gitConfinement }, { withoutCredentials }, { probeSandbox }] = await Promise.all([
    import('../sandbox/confine.ts'),
    import('../sandbox/policy.ts'),
    import('../sandbox/credentials.ts'),
    import('../sandbox/probe.ts'),
  ]);
  using scratch = mkdtempDisposableSync(join(realpathSync(tmpdir()), 'atari-diff-'));
  const tree = join(realpathSync(slot.folder), 'tree');
  const confinement = sandboxed ? { ...gitConfinement(tree), write: [tree, scratch.path] } : undefined;
  const inherited = withoutCredentials(withoutGitLocation(process.env));
  const shell = new WorkspaceShell(tree, (command, { env }) =>
    runConfined(command, confinement, { cwd: tree, env: { ...inherited, ...env }, timeoutMs: TIMEOUT_MS }),
  );
  const env = { SCRATCH: scratch.path, BASE: base ?? slot.unsaved.commit };
  const patch = await shell.run(DIFF, { env }).catch(async () => {
    // In some containers the sandbox works only once the probe has adapted it.
    const problem = sandboxed ? await probeSandbox() : undefined;
    if (problem !== undefined) throw new UsageError(problem);
    return shell.run(DIFF, { env });
  });
  // The session may have ended meanwhile, and the workspace gone to another bead.
  return unsavedIn(slot.folder)?.branch === branch ? patch : undefined;
}

function unsavedIn(folder: string): { branch: string; commit: string } | undefined {
  try {
    return Unsaved.parse(JSON.parse(readFileSync(join(folder, UNSAVED), 'utf8')));
  } catch {
    return undefined;
  }
}
