import { openScope } from '../../sandbox/scope.ts';
import { readSecrets } from '../../sandbox/secrets.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { oneLine } from '../../support/text.ts';
import type { Runner, Session } from '../runner.ts';
import type { SessionOutcome, SessionSpec } from '../session.ts';
import type { Site } from '../site.ts';
import { AppServer } from './app-server.ts';
import { CodexConversation, type ConversationParts } from './conversation.ts';
import type { ExecPlace } from './exec-server.ts';
import { type CodexInstallation, findCodex } from './installation.ts';
import { CodexProcesses } from './processes.ts';
import type { OpenedThread } from './protocol.ts';
import { threadSettings } from './thread-settings.ts';

/** Runs each coder's session in a Codex of its own. */
export class CodexRunner implements Runner {
  /** At most one is started ahead. */
  #spare: { cwd: string; started: Promise<CodexProcesses | undefined> } | undefined;

  async open(spec: SessionSpec, { cwd, project }: Site): Promise<Session> {
    if (project === undefined) throw new Error('Codex works only in a workspace.');
    const place = { codex: findCodex(), cwd, access: project };
    const keys = place.codex.loginVariables.map((name) => ({ CODEX_API_KEY: process.env[name] }));
    const secrets = await readSecrets(project.checkout, ...keys);
    return {
      run: async (link) => {
        const processes = await this.#takeOrStart(place);
        // Commands may outlive the call that started them, so all is ended before the work is saved.
        const outcome = await converse(processes, place, { spec, link, secrets }).finally(() => processes.close());
        return { outcome, gone: Promise.resolve() };
      },
      startSpare: async () => {
        // If this fails, the session starts its own, and reports what is wrong.
        this.#spare ??= { cwd, started: CodexProcesses.start(place).catch(() => undefined) };
        await (await this.#spare.started)?.server.ready;
      },
    };
  }

  hasSpare(cwd: string): boolean {
    return this.#spare?.cwd === cwd;
  }

  async close(): Promise<void> {
    await (await this.#takeSpare())?.close();
  }

  async #takeOrStart(place: ExecPlace): Promise<CodexProcesses> {
    const spare = this.hasSpare(place.cwd) ? await this.#takeSpare() : undefined;
    if (spare?.canServe(place)) return spare;
    await spare?.close();
    return CodexProcesses.start(place);
  }

  async #takeSpare(): Promise<CodexProcesses | undefined> {
    const spare = this.#spare;
    this.#spare = undefined;
    return spare?.started;
  }
}

/** For `doctor`: the version and the login. It asks the model nothing. */
export async function describeCodex(): Promise<string> {
  const { program } = findCodex();
  const scope = openScope();
  const server = new AppServer(program, { cwd: scope.folder, env: { ...process.env, ...scope.mark } });
  try {
    return `${await server.ready} in ${program}, with ${await requireAccount(server)}`;
  } catch (error) {
    throw startFailure(error);
  } finally {
    await server.close();
    await scope.close();
  }
}

function converse(
  processes: CodexProcesses,
  { codex, cwd }: ExecPlace,
  { spec, link, secrets }: Pick<ConversationParts, 'spec' | 'link' | 'secrets'>,
): Promise<SessionOutcome> {
  const { server, exec } = processes;
  const conversation = new CodexConversation({ server, spec, cwd, link, secrets });
  processes.ask = (request) => conversation.ask(request);
  exec.beforeResult = () => conversation.beforeResult();
  exec.secrets = secrets;
  return conversation.run(async () => {
    const shellGone = exec.exited.then((words) => `its exec server ended: ${oneLine(words, 500)}`);
    try {
      await server.ready;
      const opened = await Promise.race([openThread(server, spec, { cwd, codex }), shellGone]);
      if (typeof opened === 'string') throw new Error(opened);
      void shellGone.then((why) => conversation.stop({ kind: 'failed', message: `Codex cannot go on, as ${why}` }));
      return opened;
    } catch (error) {
      throw startFailure(error);
    }
  });
}

/** A thread that cannot be resumed is started afresh. */
async function openThread(
  server: AppServer,
  spec: SessionSpec,
  { cwd, codex }: { cwd: string; codex: CodexInstallation },
): Promise<OpenedThread & { prompt: string }> {
  const { prompt, resume, resumable, tools = [] } = spec;
  await requireAccount(server);
  const settings = threadSettings(spec, cwd, codex);
  const resumed =
    resume &&
    (await server
      .call<OpenedThread>('thread/resume', { ...settings, threadId: resume.sessionId, excludeTurns: true })
      .then(
        (opened) => ({ ...opened, prompt: resume.prompt }),
        () => undefined,
      ));
  const dynamicTools = tools.map((tool) => ({ type: 'function', ...tool }));
  const fresh = { ...settings, dynamicTools, ephemeral: !resumable, experimentalRawEvents: true };
  const opened = resumed ?? { ...(await server.call<OpenedThread>('thread/start', fresh)), prompt };
  if (opened.thread.environments.map(({ environmentId }) => environmentId).join() !== 'remote')
    throw new UsageError("Codex would run commands outside atari's sandbox. Move environments.toml out of its home.");
  return opened;
}

/** Says who pays. */
async function requireAccount(server: AppServer): Promise<string> {
  type Reply = { account: { type: string } | null; requiresOpenaiAuth: boolean };
  const { account, requiresOpenaiAuth } = await server.call<Reply>('account/read', {});
  if (!requiresOpenaiAuth) return 'the provider in its settings';
  if (account === null) throw new UsageError('Codex is not logged in. Run `codex login`.');
  return account.type === 'apiKey' ? 'an API key, billed by use' : `its ${account.type} login`;
}

function startFailure(error: unknown): UsageError {
  if (error instanceof UsageError) return error;
  return new UsageError(
    `Codex did not start: ${messageOf(error)}. Check that it is up to date, and that \`codex\` works.`,
  );
}
