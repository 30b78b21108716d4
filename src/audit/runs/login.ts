import { CLAUDE_PROVIDER } from '../../config/providers.ts';
import type { Config } from '../../config/schema.ts';
import { checkoutTop } from '../../git/snapshot-listing.ts';
import type { Login } from '../../runners/login.ts';
import { type Logins, openLogins, readerProvider } from '../../runners/providers.ts';
import { UsageError } from '../../support/errors.ts';
import { type Stage, STAGES } from '../report/report.ts';
import type { Settings } from '../stages/settings.ts';

/** In a plain folder, nothing tells the user's own `.env` from one that came with the code. */
export async function auditLogins(config: Config, repo: string | undefined, allowApiKey = false): Promise<Logins> {
  const untrustedFolder = repo && !(await checkoutTop(repo)) ? repo : undefined;
  return openLogins(config.providers, { env: process.env, cwd: process.cwd(), allowApiKey, untrustedFolder });
}

/** Throws unless every stage can be paid for. Gives the Claude login, if any stage uses it. */
export async function requireLogins({ stages }: Settings, logins: Logins): Promise<Login | undefined> {
  for (const stage of Object.values(stages)) await readerProvider(stage, logins);
  return Object.values(stages).some(({ provider }) => provider === CLAUDE_PROVIDER) ? logins.login() : undefined;
}

/** The stages that Claude Code would run. Where a login is missing, the stages file alone decides. */
export async function stagesOnClaudeCode({ stages }: Settings, logins: Logins): Promise<Set<Stage>> {
  const found = new Set<Stage>();
  for (const stage of STAGES) {
    try {
      if ((await readerProvider(stages[stage], logins)) === undefined) found.add(stage);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      if (stages[stage].runner === 'claude-code') found.add(stage);
    }
  }
  return found;
}
