import { checkoutTop } from '../../git/snapshot-listing.ts';
import { type Login, resolveLogin } from '../../runners/login.ts';

/** In a plain folder, nothing tells the user's own `.env` from one that came with the code. */
export async function auditLogin(repo: string | undefined, allowApiKey = false): Promise<Login> {
  const untrustedFolder = repo && !(await checkoutTop(repo)) ? repo : undefined;
  return resolveLogin({ env: process.env, cwd: process.cwd(), allowApiKey, untrustedFolder });
}
