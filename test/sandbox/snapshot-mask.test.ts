import { expect, test } from 'vitest';
import { roleOf } from '../../src/demo/audit/request.ts';
import { found, plan, task } from '../audit/reviewer.ts';
import { CLEAN, makeAudit } from '../audit/support.ts';

test("an audit's model gets no live secret from an untracked env file, but does see a committed one", async () => {
  const { project, model, parts, audit } = await makeAudit({
    files: { 'app.js': CLEAN, '.env.production': 'MAIL_TOKEN=committed-by-mistake\n' },
  });
  project.write({
    '.env': 'ANTHROPIC_AUTH_TOKEN=dummy-gateway-token\n# OLD_TOKEN=made-up-1-old\nPORT=3000\n',
    'new/.env.local': '\uFEFFDATABASE_URL="postgres://app:made-up-2-pass@db/app"\r\n',
    'notes.txt': 'The token is dummy-gateway-token.\n',
  });
  const calls = ['.env', 'new/.env.local', 'notes.txt', '.env.production'].map((file_path) => ({
    name: 'Read',
    input: { file_path },
  }));
  parts.recon = () => plan([task('app.js')]);
  parts.hunt = (_question, { turn }) => (turn === 0 ? { calls } : found([]));
  const { code, stderr } = await audit();
  expect(code, stderr).toBe(0);
  expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toMatch(/dummy-gateway-token|made-up-\d/);
  const read = JSON.stringify(
    model.requests.filter((request) => roleOf(request) === 'hunt').map(({ results }) => results),
  );
  for (const text of ['DATABASE_URL', '[redacted]', 'committed-by-mistake']) expect(read).toContain(text);
});
