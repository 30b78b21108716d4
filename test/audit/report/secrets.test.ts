import { expect, test } from 'vitest';
import { secretMasker } from '../../../src/audit/report/secrets.ts';
import { toClaims } from '../../../src/audit/stages/claims.ts';
import { finding } from '../reviewer.ts';
import { makeSource } from '../support.ts';

/** The masked claim about the first line of a file. */
function masked(file: string, code: string, fields: object) {
  const raw = finding(file, 1, code.split('\n')[0]!, fields);
  const claims = toClaims([raw as any], 0, makeSource({ [file]: code }), []);
  return secretMasker(claims)(claims[0]!);
}

test.each([
  ['a.py', "app.config['SECRET_KEY'] = 'hunter'", "app.config['SECRET_KEY'] = '[redacted]'"],
  ['a.js', 'login({ "pw": `hunter` });', 'login({ "pw": `[redacted]` });'],
  ['a.yml', '  db_login: hunter # ours', '  db_login: [redacted] # ours'],
  ['a.xml', '<pw>hunter</pw>', '<pw>[redacted]</pw>'],
  ['a.go', 'open("postgres://app:hunter@db/app")', 'open("[redacted]")'],
])('masks the secret that a finding cites in %s, in the code and in prose', (file, code, shown) => {
  expect(masked(file, code, { cwe: 'CWE-259', description: 'The password is hunter.' })).toMatchObject({
    evidence: shown,
    excerpt: { lines: [shown] },
    description: 'The password is [redacted].',
  });
});

test.each([
  ['a.js', "const apiKey = process.env.API_KEY || 'hunter';"],
  ['a.php', "define('DB_PASSWORD', 'hunter');"],
  ['.env.production', 'DB_PASSWORD=hunter'],
  ['a.rb', 'connect "redis://app:hunter@cache"'],
  ['a.pem', `${'hunter'.repeat(10)}==`],
  ['a.js', `const token = "${'hunter'.repeat(200)}";`],
])('masks a secret in %s that merely stands near another flaw', (file, line) => {
  expect(JSON.stringify(masked(file, `unsafe(query);\n${line}`, {}))).not.toContain('hunter');
});

test('leaves queries, names and ordinary words as they are', () => {
  const code = `run("SELECT * FROM users WHERE password='" + password + "'");\npassword = request.form.password`;
  expect(masked('a.py', code, {}).excerpt?.lines).toEqual(code.split('\n'));
  expect(masked('password.js', 'pw = "password";', { cwe: 'CWE-798', title: 'A fixed password' })).toMatchObject({
    file: 'password.js',
    title: 'A fixed password',
    evidence: 'pw = "[redacted]";',
  });
});
