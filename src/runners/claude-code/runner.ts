import { readSecrets, type Secrets } from '../../sandbox/secrets.ts';
import type { Login } from '../login.ts';
import { blockedSession, emptyOutcome, type Runner, type Session, type SessionRun } from '../runner.ts';
import type { SessionLink, SessionOutcome, SessionSpec, Tokens } from '../session.ts';
import type { Site } from '../site.ts';
import { Agent } from './agent.ts';
import { Conversation } from './conversation.ts';
import { failedStart } from './ending.ts';
import type { Launch } from './options.ts';
import { Relay } from './relay.ts';
import { baseUrlOf, canRelay } from './route.ts';
import { Spares } from './spares.ts';
import { readUserSettings } from './user-settings.ts';

/** Runs each session in a Claude Code process of its own. */
export class ClaudeCodeRunner implements Runner {
  readonly #login: Login;
  readonly #spares = new Spares();
  /** Of sessions that are not relayed: what each had used when its last run here ended. */
  readonly #usedBefore = new Map<string, Tokens>();
  #relay: Promise<Relay> | undefined;

  constructor(login: Login) {
    this.#login = login;
  }

  async open(spec: SessionSpec, site: Site): Promise<Session> {
    const [launch, secrets] = await Promise.all([
      planLaunch(spec, site, this.#login),
      readSecrets(site.project?.checkout, this.#login.env),
    ]);
    if (launch.user?.problem !== undefined)
      return blockedSession({ cause: 'environment', message: launch.user.problem });
    const relay = canRelay(launch) ? await (this.#relay ??= Relay.start(baseUrlOf(this.#login))) : undefined;
    const newAgent = (): Agent => new Agent(launch, relay);
    return {
      run: (link) => this.#run(spec, link, secrets, newAgent, spec.resume ? undefined : this.#spares.take(launch)),
      startSpare: () => this.#spares.start(launch, newAgent),
    };
  }

  hasSpare(cwd: string): boolean {
    return this.#spares.has(cwd);
  }

  async close(): Promise<void> {
    await this.#spares.close();
    await this.#relay?.then((relay) => relay.close());
  }

  /** Runs one session: in `spare` if it can, or else in a new process. */
  async #run(
    { prompt, resume }: SessionSpec,
    link: SessionLink,
    secrets: Secrets,
    newAgent: () => Agent,
    spare: Agent | undefined,
  ): Promise<SessionRun> {
    const closing: Promise<void>[] = [];
    const converse = async (agent: Agent, text: string, sessionId?: string): Promise<SessionOutcome | undefined> => {
      try {
        return await new Conversation(agent, link, this.#usedBefore, secrets).run(text, sessionId);
      } finally {
        await agent.finish();
        closing.push(agent.close());
      }
    };
    const outcome =
      (resume && (await converse(newAgent(), resume.prompt, resume.sessionId))) ??
      (spare && (await converse(spare, prompt))) ??
      (await converse(newAgent(), prompt)) ??
      emptyOutcome(failedStart('it refused a new session'));
    return { outcome, gone: Promise.all(closing) };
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
