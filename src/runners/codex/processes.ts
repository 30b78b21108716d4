import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gitSettings, withoutGitLocation } from '../../git/git.ts';
import { openScope } from '../../sandbox/scope.ts';
import type { SessionLink } from '../session.ts';
import { serveShims } from '../shims.ts';
import { AppServer } from './app-server.ts';
import { type ExecPlace, ExecServer } from './exec-server.ts';

/** The two processes of one session. They can be started ahead of it, since neither reads the workspace before. */
export class CodexProcesses {
  readonly server: AppServer;
  readonly exec: ExecServer;
  /** Gets the calls of `br` and `bd`. */
  ask: SessionLink['ask'] = async () => ({ ok: false, text: 'No session has started.' });
  readonly #cleanup: AsyncDisposableStack;
  #identity: string | undefined;

  private constructor(server: AppServer, exec: ExecServer, cleanup: AsyncDisposableStack) {
    this.server = server;
    this.exec = exec;
    this.#cleanup = cleanup;
    void Promise.race([server.exited, exec.exited]).then(() => (this.#identity = undefined));
  }

  static async start(place: ExecPlace): Promise<CodexProcesses> {
    const identity = identityOf(place);
    const scope = openScope();
    await using cleanup = new AsyncDisposableStack();
    cleanup.defer(() => scope.close());
    const exec = cleanup.adopt(new ExecServer(), (each) => each.close());
    const env = {
      ...withoutGitLocation(process.env),
      // A nested repository must not have git start a monitor outside the sandbox.
      ...gitSettings({ 'core.fsmonitor': 'false' }),
      ...scope.mark,
      CODEX_EXEC_SERVER_URL: await exec.url(),
    };
    const server = cleanup.adopt(new AppServer(place.codex.program, { cwd: scope.folder, env }), (each) =>
      each.close(),
    );
    cleanup.defer(serveShims(scope, (args) => started.ask({ type: 'shim', args })));
    await exec.start(place, scope);
    const started: CodexProcesses = new CodexProcesses(server, exec, cleanup.move());
    started.#identity = identity;
    return started;
  }

  /** Whether they still run, and are what `start` would give now. */
  canServe(place: ExecPlace): boolean {
    return this.#identity === identityOf(place);
  }

  /** Ends them and all that they started. */
  close(): Promise<void> {
    return this.#cleanup.disposeAsync();
  }
}

/** The sandbox's mounts hold only for the very files that were there at its start. */
function identityOf(place: ExecPlace): string {
  const { hidden = [] } = place.access.confinement ?? {};
  const mounted = [place.cwd, join(place.cwd, '.git'), ...hidden];
  const inodeOf = (path: string): number | undefined => (existsSync(path) ? statSync(path).ino : undefined);
  return JSON.stringify([place, mounted.map(inodeOf)]);
}
