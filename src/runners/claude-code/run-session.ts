import { Agent } from './agent.ts';
import { Conversation } from './conversation.ts';
import { failedStart } from './ending.ts';
import type { Login } from '../login.ts';
import type { Launch } from './options.ts';
import type { SessionEnd, SessionLink, SessionOutcome, SessionSpec } from '../session.ts';
import type { Site } from '../site.ts';
import { readUserSettings } from './user-settings.ts';

export async function planLaunch(session: SessionSpec, site: Site, login: Login): Promise<Launch> {
  const { prompt: _prompt, resume: _resume, ...spec } = session;
  const { profile } = spec;
  const user =
    profile.kind === 'coder' && site.project
      ? await readUserSettings(site.project.configRoot, profile.extraArgs)
      : undefined;
  return { spec, site, login, user };
}

export interface SessionRun {
  outcome: SessionOutcome;
  /** Resolves when the last process that the session started is gone. */
  gone: Promise<unknown>;
}

/** Runs one session: in `warm` if it can, which must have the same launch, or else in a new process. */
export async function runSession(
  launch: Launch,
  { prompt, resume }: SessionSpec,
  link: SessionLink,
  warm?: Agent,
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
    (warm && (await converse(warm, prompt))) ??
    (await converse(new Agent(launch), prompt)) ??
    emptyOutcome(failedStart('it refused a new session'));
  return { outcome, gone: Promise.all(closing) };
}

/** The outcome of a session that never started. */
export function emptyOutcome(end: SessionEnd): SessionOutcome {
  return { end, costUsd: 0, turns: 0, denials: [] };
}
