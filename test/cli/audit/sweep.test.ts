import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { answer, questionOf } from '../../../src/demo/audit/request.ts';
import { call } from '../../../src/demo/model-reply.ts';
import { found, LONGEST_SUMMARY, plan, sweptLines, task } from '../../audit/reviewer.ts';
import { CLEAN, FLAWED, makeAudit, numbered } from '../../audit/support.ts';

const noPlan = () => ({ recon: () => plan([]) });
const fullPack = (name: string) => `// ${name}\n${CLEAN.repeat(1000)}`;

test('hunters that open nothing are shown every line in scope, and each other file has its reason', async () => {
  const { project, audit, report, sessions } = await makeAudit({
    sweep: true,
    parts: noPlan(),
    files: {
      'src/long.js': `${CLEAN.repeat(2000)}${FLAWED}`,
      'src/empty.js': '',
      'src/wide.js': `${'a();'.repeat(20_000)}theEnd();\n`,
      '.github/workflows/ci.yml': 'on: pull_request_target\n',
      'docs/a.md': 'Text\n',
      'vendor/lib.js': FLAWED,
      'yarn.lock': 'x\n',
    },
  });
  project.write({
    'nul.js': '// \0\nafterNul();\n',
    'cp1251.php': Buffer.from(`<?php // ${'\xef\xf0\xe8'.repeat(40)}\nafterComment();\n`, 'latin1'),
    'utf16.ps1': Buffer.from('\ufeffwide-Text\r\nsecond\r\n', 'utf16le'),
    'logo.png': Buffer.from([1, 0, 2]),
  });
  const run = await audit('--exclude', 'docs');
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining('100% of lines') });

  const shown = sessions('hunt').flatMap(sweptLines);
  const of = (path: string) => shown.filter(({ file }) => file === path).map(({ code }) => code);
  expect(of('src/long.js').sort()).toEqual(project.read('src/long.js').trimEnd().split('\n').sort());
  expect(of('src/wide.js').join('')).toContain('theEnd();');
  expect([of('nul.js')[1], of('cp1251.php')[1], of('utf16.ps1')]).toEqual([
    'afterNul();',
    'afterComment();',
    ['wide-Text', 'second'],
  ]);
  expect([...of('vendor/lib.js'), ...of('docs/a.md')]).toEqual([]);
  expect(sessions('hunt').filter(({ prompts }) => prompts[0]!.includes('\n- CI: '))).toHaveLength(1);
  expect(new Set(sessions('hunt').map(({ system }) => system)).size).toBe(1);

  const { findings, coverage } = await report();
  expect(findings).toMatchObject([{ file: 'src/long.js', line_start: 2002 }]);
  expect(coverage).toMatchObject({ files_read: 7, files_total: 7, lines_read: 2010, percent_read: 100 });
  expect(Object.fromEntries(coverage.left_out.map(({ path, reason }) => [path, reason]))).toEqual({
    'docs/a.md': 'excluded',
    'logo.png': 'binary',
    'vendor/lib.js': 'vendored',
    'yarn.lock': 'lockfile',
  });
});

test('too little read is incomplete in every format, Gapfill learns which lines, and --resume reads them', async () => {
  const { project, audit, report, questions, sessions, takeRoles } = await makeAudit({
    files: { 'big.js': CLEAN.repeat(99) + FLAWED.split('\n')[1] },
    stages: { loops: { gapfill_iterations: 1, feedback_iterations: 0 } },
    parts: {
      hunt: ({ sweep }, { turn }) =>
        sweep ? undefined : turn ? found([]) : call('Read', { file_path: 'big.js', limit: 1 }),
    },
  });
  expect(await audit('--min-coverage', '90%')).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('shown 1% of the lines in scope, and --min-coverage is 90'),
  });
  expect(questions('gapfill')[0].unread_files).toEqual(['big.js (100 lines; unread: 2-100)']);
  for (const format of ['md', 'html', 'sarif']) {
    const { stdout } = await project.run(['audit', 'report', '--format', format]);
    expect(stdout).toContain('shown 1% of the lines in scope');
    expect(stdout).not.toContain('No findings');
  }
  takeRoles();
  expect((await audit('--resume')).code).toBe(0);
  expect(sessions('hunt').flatMap(sweptLines)).toHaveLength(99);
  expect(await report()).toMatchObject({ complete: true, findings: [{ line_start: 100 }] });
});

test('the riskiest code goes first, and --incremental sweeps only what is unread or has changed', async () => {
  const { project, parts, audit, report, sessions, takeRoles } = await makeAudit({
    sweep: true,
    files: { 'a.js': fullPack('a'), 'b.js': fullPack('b'), 'z.js': fullPack('eval(req.body)') },
    parts: {
      ...noPlan(),
      hunt: (_question, request) => (sweptLines(request)[0]!.file === 'b.js' ? { text: 'No.' } : undefined),
    },
  });
  const swept = () => {
    const files = sessions('hunt').map((request) => sweptLines(request)[0]!.file);
    takeRoles();
    return files;
  };
  expect((await audit('--max-concurrency', '1')).code).toBe(5);
  expect(swept()).toEqual(['z.js', 'a.js', 'b.js']);
  expect((await report()).coverage.percent_read).toBe(66.6);
  delete parts.hunt;
  project.write({ 'a.js': fullPack('edited') });
  expect((await audit('--incremental')).code).toBe(0);
  expect(swept().sort()).toEqual(['a.js', 'b.js']);
  expect([(await audit('--incremental')).code, takeRoles()]).toEqual([0, []]);
});

test('files outside --path are context: an agent can read them, but they get no hunt', async () => {
  const { audit, report, model, questions } = await makeAudit({
    files: { 'app/a.js': CLEAN, 'lib/b.js': FLAWED },
    parts: {
      recon: () => plan([task('app/a.js'), task('lib')]),
      hunt: (_question, { turn }) => (turn ? found([]) : call('Read', { file_path: 'lib/b.js' })),
    },
  });
  expect((await audit('--path', 'app')).code).toBe(0);
  expect(questions('hunt').map(({ task }) => task.target_files)).toEqual([['app/a.js']]);
  expect(model.requests.at(-1)!.results[0]!.text).toContain('unsafe(');
  expect((await report()).scope).toMatchObject({ paths: ['app'] });
  expect(await audit('--resume', '--path', 'lib')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--path differs'),
  });
});

test('a dry run, a glob that matches nothing and an estimate over $50 make no request and leave no run', async () => {
  const { project, audit, model, data, status, sessions } = await makeAudit({
    sweep: true,
    parts: noPlan(),
    files: { ...numbered(120, fullPack('')), 'small/a.js': CLEAN, 'yarn.lock': '' },
  });
  const noLogin = Object.fromEntries(
    Object.keys(project.env).flatMap((name) =>
      /^(ANTHROPIC|CLAUDE_CODE_OAUTH)/.test(name) ? [[name, undefined]] : [],
    ),
  );
  const dry = await project.run(['audit', 'run', '--dry-run'], { env: noLogin });
  expect(dry.stdout).toMatch(
    /In scope: 121 files, 120121 lines[^]*lockfile: 1 file[^]*\$[\d.]+ to \$[\d.]+[^]*needs --max-cost-usd/,
  );
  expect([
    dry.code,
    existsSync(data),
    readdirSync(project.env.TMPDIR!).filter((name) => name.includes('preview')),
  ]).toEqual([0, false, []]);
  expect(await audit()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Above $50 it needs --max-cost-usd'),
  });
  expect(await audit('--path', 'smal')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--path 'smal' matches no file"),
  });
  expect(await audit('--min-coverage', '101')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--min-coverage'),
  });
  expect([model.requests, (await status()).runs]).toEqual([[], []]);

  // A small budget starts the run, and does not let --resume spend the rest unasked.
  expect((await audit('--max-cost-usd', '0.0001')).code).toBe(3);
  expect(await audit('--resume')).toMatchObject({ code: 2, stderr: expect.stringContaining('needs --max-cost-usd') });
  expect(JSON.parse((await audit('--resume', '--dry-run', '--json')).stdout)).toMatchObject({ sweep_hunts: 120 });
  expect((await audit('--path', 'small')).code).toBe(0);
  expect(sessions('hunt').map(questionOf)).toEqual([{ sweep: true }]);
});

test("with the longest summary, a hunter's first request is under 10 KB", async () => {
  const recon = () => answer({ ...LONGEST_SUMMARY, tasks: [task('db.js')] });
  const { audit, sessions } = await makeAudit({ sweep: true, sandbox: true, parts: { recon } });
  await audit();
  expect(sessions('hunt').map(({ bytes }) => bytes < 10_000)).toEqual([true, true]);
});

test('a refused pack is split until only the refused file is a gap', async () => {
  const { audit, report, parts } = await makeAudit({
    sweep: true,
    files: { ...numbered(4), 'db.js': FLAWED },
    parts: {
      ...noPlan(),
      hunt: (_, request) => (sweptLines(request).some(({ file }) => file === 'f2.js') ? { refusal: true } : undefined),
    },
  });
  expect((await audit()).code).toBe(5);
  expect(await report()).toMatchObject({
    findings: [{ file: 'db.js' }],
    coverage: { files_read: 4, gaps: [{ area: 'f2.js' }] },
  });
  delete parts.hunt;
  expect((await audit('--resume')).code).toBe(0);
});

test.for(['api', 'claude-code'])('on %s, a pack too large for the context is split until it fits', async (runner) => {
  const tooLong = { error: { status: 400, message: 'prompt is too long: 20000 tokens > 16000 maximum' } };
  const { audit, report } = await makeAudit({
    sweep: true,
    stages: { stages: { hunt: { runner } } },
    files: { 'a.js': CLEAN, 'long.js': `${fullPack('long')}${FLAWED}` },
    parts: { ...noPlan(), hunt: (_, request) => (sweptLines(request).length > 600 ? tooLong : undefined) },
  });
  expect((await audit()).code).toBe(0);
  expect(await report()).toMatchObject({ findings: [{ line_start: 1003 }], coverage: { percent_read: 100 } });
});
