// The workflow in docs/audit-ci.md, as a reader would copy it.
import { execFile, spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { findProgram } from '../../../support/needs.ts';
import { ATARI } from '../../../support/project.ts';
import { finding, found } from '../../reviewer.ts';
import { FLAWED, makeAudit } from '../../support.ts';

const page = readFileSync(join(import.meta.dirname, '../../../../docs/audit-ci.md'), 'utf8');
const workflow = /^```yaml\n(.*?)^```$/ms.exec(page)?.[1] ?? '';
const BASELINE = '.github/audit-baseline.json';
const actionlint = findProgram('actionlint');

test.skipIf(!actionlint)('passes actionlint (needs actionlint)', () => {
  const lint = spawnSync(actionlint!, ['-'], { input: workflow, encoding: 'utf8', env: { PATH: process.env.PATH } });
  expect(lint).toMatchObject({ status: 0, stdout: '' });
});

test("its steps gate on new findings by the base branch's baseline, and a rerun costs nothing", async () => {
  const { project, parts, audit, takeRoles } = await makeAudit();
  const flawsIn = (file: string) =>
    project
      .read(file)
      .split('\n')
      .flatMap((code, index) => (code.includes('unsafe(') ? finding(file, index + 1, code) : []));
  parts.hunt = ({ task }, { turn }) => (turn === 0 ? undefined : found(task.target_files.flatMap(flawsIn)));
  const temp = join(project.top, 'runner');
  project.write({ [join(temp, 'bin/atari')]: `#!/bin/sh\nexec "${process.execPath}" "${ATARI}" "$@"\n` });
  chmodSync(join(temp, 'bin/atari'), 0o755);
  const expressions = { 'runner.temp': temp, 'github.base_ref': 'main', 'secrets.ANTHROPIC_API_KEY': '' };

  const runStep = (id: string, RUN_ID: string) => {
    const step = parse(workflow).jobs.audit.steps.find((candidate) => candidate.id === id);
    const env = { ...project.env, RUN_ID, RUNNER_TEMP: temp, GITHUB_OUTPUT: join(temp, `${RUN_ID}.output`) };
    for (const name in step.env) env[name] = step.env[name].replace(/\$\{\{ (\S+) \}\}/, (_, key) => expressions[key]);
    env.PATH = `${join(temp, 'bin')}:${env.PATH}`;
    return new Promise<{ code: unknown; log: string }>((resolve) => {
      execFile('bash', ['-e', '-c', step.run], { cwd: project.root, env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, log: stdout + stderr }),
      );
    });
  };
  const runJob = async (runId: string, code: number) => {
    const step = await runStep('audit', runId);
    expect(step).toMatchObject({ code });
    expect(step.log).not.toContain('Injection in');
    expect(project.read(join(temp, `${runId}.output`))).toBe(`code=${code}\n`);
    expect(await runStep('reports', runId)).toMatchObject({ code: 0 });
    const [run] = JSON.parse(project.read(join(temp, 'audit.sarif'))).runs;
    expect(run.automationDetails.id).toBe(`atari-audit/diff/${runId}`);
    return run.results.map((result) => `${result.baselineState} ${result.message.text.split('\n')[0]}`);
  };
  const acceptFindings = async () => {
    await audit();
    project.write({ '.github/CODEOWNERS': '' });
    expect(await project.run(['audit', 'baseline', '--out', BASELINE])).toMatchObject({ code: 0 });
    project.commit('Accept the findings');
  };

  await acceptFindings();
  project.git('update-ref', 'refs/remotes/origin/main', 'HEAD');
  project.git('checkout', '-q', '--detach');
  project.commit('Move the known flaw down', { 'db.js': `// Users.\n${FLAWED}` });
  expect(await runJob('ci-1-1', 0)).toEqual(['unchanged Injection in db.js']);

  project.commit('Add a flaw', { 'orders.js': 'unsafe("DELETE FROM orders WHERE id = " + id);\n' });
  await acceptFindings();
  const results = await runJob('ci-2-1', 4);
  expect(results).toEqual(['unchanged Injection in db.js', 'new Injection in orders.js']);

  takeRoles();
  expect(await runJob('ci-2-2', 4)).toEqual(results);
  expect(takeRoles()).toEqual([]);
}, 300_000);
