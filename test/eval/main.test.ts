import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FLAWED, makeAudit } from '../audit/support.ts';

const program = join(import.meta.dirname, '../../eval/main.ts');

test('audits the cloned apps of a benchmark checkout and prints their scores', async () => {
  const label = (file: string) => ({
    file,
    is_vulnerable: true,
    acceptable_cwes: ['CWE-89'],
    location: { start_line: 2 },
  });
  const truth = JSON.stringify({ commit_sha: null, findings: [label('db.js'), label('missed.js')] });
  const { project } = await makeAudit({
    git: false,
    files: {
      'ground-truth/shop/ground-truth.json': truth,
      'ground-truth/blog/ground-truth.json': truth,
      'repos/shop/db.js': FLAWED,
    },
  });
  const { code, stdout, stderr } = await project.run(['.', '--max-cost-usd', '5'], { program });
  expect([code, stderr]).toEqual([0, expect.stringContaining('blog. Its clone_repos.py')]);
  expect(stdout).toMatch(/^all +1 +0 +1 +0 +1\.000 +0\.500 +0\.556 +0\.526 +\$\d/m);
  expect(await project.run(['repos'], { program })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is no RealVuln checkout'),
  });
});
