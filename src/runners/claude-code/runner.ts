import type { Login } from '../login.ts';
import { emptyOutcome, type Runner, type Session, type SessionRun } from '../runner.ts';
import type { SessionLink, SessionOutcome, SessionSpec } from '../session.ts';
import type { Site } from '../site.ts';
import { Agent } from './agent.ts';
import { Conversation } from './conversation.ts';
import { failedStart } from './ending.ts';
import type { Launch } from './options.ts';
import { Spares } from './spares.ts';
import { readUserSettings } from './user-settings.ts';

/** Runs each session in a Claude Code process of its own. */
export class ClaudeCodeRunner implements Runner {
  readonly #login: Login;
  readonly #spares = new Spares();

  constructor(login: Login) {
    this.#login = login;
  }

  async open(spec: SessionSpec, site: Site): Promise<Session> {
    const launch = await planLaunch(spec, site, this.#login);
    return {
      run: (link) => runSession(launch, spec, link, spec.resume === undefined ? this.#spares.take(launch) : undefined),
      startSpare: () => this.#spares.start(launch),
    };
  }

  hasSpare(cwd: string): boolean {
    return this.#spares.has(cwd);
  }

  close(): Promise<void> {
    return this.#spares.close();
  }
}

export async function planLaunch(session: SessionSpec, site: Site, login: Login): Promise<Launch> {
  const { prompt: _prompt, resume: _resume, ...spec } = session;
  const { profile } = spec;
  const user =
    profile.kind === 'coder' && site.project
      ? await readUserSettings(site.project.configRoot, profile.extraArgs)
      : undefined;
  return { spec, site, login, user };
}

/** Runs one session: in `spare` if it can, which must have the same launch, or else in a new process. */
async function runSession(
  launch: Launch,
  { prompt, resume }: SessionSpec,
  link: SessionLink,
  spare: Agent | undefined,
): Promise<SessionRun> {
  const closing: Promise<void>[] = [];
  const converse = async (agent: Agent, text: string, sessionId?: string): Promise<SessionOutcome | undefined> => {
    try {
      return await new Conversation(agent, link).run(text, sessionId);
    } finally {
      await agent.finish();
      closing.push(agent.close());
    }
  };
  const outcome =
    (resume && (await converse(new Agent(launch), resume.prompt, resume.sessionId))) ??
    (spare && (await converse(spare, prompt))) ??
    (await converse(new Agent(launch), prompt)) ??
    emptyOutcome(failedStart('it refused a new session'));
  return { outcome, gone: Promise.all(closing) };
}
