import { chmodSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { bash, close, play, write } from '../support/agents.ts';
import { makeDrain } from '../support/drain.ts';
import { hasSandbox } from '../support/needs.ts';

const VARIABLES = {
  DATABASE_URL: 'postgres://app:made-up-1-pass@db.example.com/app',
  STRIPE_SECRET_KEY: 'made-up-2-key',
  NPM_TOKEN: 'made-up-3-token',
  COLOUR: 'ordinary-blue',
};
const ANY_SECRET = /made-up-\d/;

describe.skipIf(!hasSandbox)('secrets (needs bubblewrap and socat)', () => {
  test.for([true, false])('are withheld unless named, and masked, with sandbox.enabled %s', async (enabled) => {
    const given = 'test "${#STRIPE_SECRET_KEY}:$NPM_TOKEN:$DATABASE_URL" = 13:: && test -s .env.test';
    const { project, model, drain } = await makeDrain({
      files: { '.gitignore': '.env*\n' },
      config: {
        sandbox: { enabled, allow_env: ['STRIPE_SECRET_KEY'] },
        workspace: { copy: ['.env.test'], setup: [given] },
        verify: { commands: [given] },
      },
      script: (request) =>
        play(
          request,
          bash(`${given} && echo given; env; cat .env.test ${project.root}/.env.local; false`),
          write('a'),
          close(),
        ),
    });
    Object.assign(project.env, VARIABLES);
    project.write({ '.env.local': 'MAIL_TOKEN=made-up-4-token\n', '.env.test': 'TEST_KEY=made-up-5-key\n' });
    const { code, stderr } = await drain();
    expect(code, stderr).toBe(0);
    const { text } = model.requests[1].results[0];
    for (const part of ['given', 'ordinary-blue', 'STRIPE_SECRET_KEY=[redacted]', 'TEST_KEY=[redacted]'])
      expect(text).toContain(part);
    expect(text.includes('MAIL_TOKEN')).toBe(!enabled);
    expect(JSON.stringify(model.requests) + project.read('.atari/atari.log') + stderr).not.toMatch(ANY_SECRET);
  });

  test('an agent reads neither the checkout, other workspaces nor other projects', async () => {
    const paths = () => [
      `${project.root}/notes.txt`,
      `${project.root}/.git/git-crypt/key`,
      `${project.top}/other/file`,
      `${project.home}/Documents/file`,
      `${project.home}/dotfiles/ssh/key`,
      `${project.home}/.local/state/atari/workspaces/other/session-1/tree/file`,
    ];
    const { project, model, drain } = await makeDrain({
      config: { sandbox: { allow_read: ['~/Documents/shown'] } },
      script: (request) => {
        const reads = [...paths(), 'README.md'].map((file_path) => call('Read', { file_path }));
        const search = call('Grep', { pattern: 'pri.ate', path: project.top, output_mode: 'content' });
        return play(
          request,
          bash(`echo ${paths().join(' ')} ~/Documents/shown ~/.tool-versions | xargs cat; tool`),
          { calls: [...reads, search].flatMap(({ calls }) => calls) },
          write('a'),
          close(),
        );
      },
    });
    project.write({
      ...Object.fromEntries([...paths(), `${project.top}/other/.git/HEAD`].map((path) => [path, 'private\n'])),
      [`${project.home}/Documents/shown`]: 'shown by name\n',
      [`${project.home}/tools/kit/bin/tool`]: `#!/bin/sh\ncat ~/tools/kit/share`,
      [`${project.home}/tools/kit/share`]: 'a toolchain\n',
    });
    project.write({ [`${project.home}/dotfiles/versions`]: 'a linked dot file\n' });
    symlinkSync('dotfiles/versions', `${project.home}/.tool-versions`);
    symlinkSync('dotfiles/ssh', `${project.home}/.ssh`);
    chmodSync(`${project.home}/tools/kit/bin/tool`, 0o755);
    project.env.PATH += `:${project.home}/tools/kit/bin`;
    expect((await drain()).code).toBe(0);
    expect(model.requests[1].results[0].text).toMatch(/shown by name[^]*a linked dot file[^]*a toolchain/);
    expect(model.requests[2].results.some(({ text }) => text.includes('# Sample'))).toBe(true);
    expect(JSON.stringify(model.requests.map(({ results }) => results))).not.toContain('private');
  });

  test('a failed gate names what was withheld, and its whole output is kept masked', async () => {
    const gate = 'echo first $STRIPE_SECRET_KEY; seq 9000; node -e "throw new Error(\'DATABASE_URL is not set\')"';
    const { project, drain, events } = await makeDrain({
      files: { '.gitignore': '.env*\n' },
      config: { sandbox: { allow_env: ['STRIPE_SECRET_KEY'] }, verify: { commands: [gate], repair_attempts: 0 } },
    });
    Object.assign(project.env, VARIABLES);
    project.write({ '.env.local': 'A=1\n' });
    const { code, stderr } = await drain();
    expect(code).not.toBe(0);
    const folder = `${project.home}/.local/state/atari/output`;
    const whole = readFileSync(`${folder}/${readdirSync(folder)[0]}`, 'utf8');
    expect(whole).toMatch(
      /\nfirst \[redacted\]\n1\n[^]*withheld: DATABASE_URL; sandbox\.allow_env[^]*NPM_TOKEN[^]*\.env\.local; workspace\.copy/,
    );
    expect(stderr).toContain('sandbox.allow_env');
    expect(JSON.stringify(events()) + stderr + project.read('.beads/issues.jsonl')).not.toMatch(ANY_SECRET);
  });
});
