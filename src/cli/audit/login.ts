import { realFolder } from '../../audit/runs/choose.ts';
import { auditLogin } from '../../audit/runs/login.ts';
import { describeLogin } from '../../runners/login.ts';
import { print } from '../output.ts';

export async function authCheck({ repo, allowApiKey }: { repo?: string; allowApiKey?: boolean }): Promise<void> {
  print(describeLogin(await auditLogin(repo && realFolder(repo), allowApiKey)).join('\n'));
}
