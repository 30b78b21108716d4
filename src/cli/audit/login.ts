import { STAGES } from '../../audit/report/report.ts';
import { realFolder } from '../../audit/runs/choose.ts';
import { auditLogins } from '../../audit/runs/login.ts';
import { loadSettings } from '../../audit/stages/settings.ts';
import { loadConfig } from '../../config/load.ts';
import { CLAUDE_PROVIDER } from '../../config/providers.ts';
import { describeLogin } from '../../runners/login.ts';
import { describeProvider, readerProvider } from '../../runners/providers.ts';
import { UsageError } from '../../support/errors.ts';
import { print } from '../output.ts';

/** Says who would pay for each provider that the stages use, and names every one that is not ready. */
export async function authCheck(flags: { repo?: string; config?: string; allowApiKey?: boolean }): Promise<void> {
  const { config } = loadConfig({ cwd: process.cwd(), env: process.env, projectFile: false });
  const { stages } = loadSettings(flags.config);
  const logins = await auditLogins(config, flags.repo && realFolder(flags.repo), flags.allowApiKey);
  const lines = new Set<string>();
  const problems = new Set<string>();
  for (const names of Map.groupBy(STAGES, (stage) => `${stages[stage].provider} ${stages[stage].runner}`).values()) {
    const stage = stages[names[0] ?? 'hunt'];
    try {
      const provider = await readerProvider(stage, logins);
      const isClaude = provider === undefined || stage.provider === CLAUDE_PROVIDER;
      for (const line of isClaude ? describeLogin(await logins.login()) : [describeProvider(provider)]) lines.add(line);
      lines.add(`Runner: ${provider ? 'api' : 'claude-code'} on ${stage.provider}, for ${names.join(', ')}`);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      problems.add(error.message);
    }
  }
  if (lines.size > 0) print([...lines].join('\n'));
  if (problems.size > 0) throw new UsageError([...problems].join('\n'));
}
