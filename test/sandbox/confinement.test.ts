import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { bash, beadOf, close, diligent, play, release, write } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { hasSandbox } from '../support/needs.ts';

const sandbox = { enabled: true };
const CONNECT = `node -e 'require("net").connect(process.argv[1]).on("connect", () => console.log("REA" + "CHED") + process.exit()).on("error", () => {})'`;

async function startServer() {
  const server = { hits: 0, port: 0 };
  const http = createServer((_request, response) => response.end(`REACHED ${++server.hits}`));
  await new Promise((resolve) => http.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void http.close());
  server.port = http.address().port;
  return server;
}

/** Asks for a loopback URL directly, and then through the sandbox's proxy. */
const FETCH = `const http = require('http');
const [url, proxy] = [process.argv[2], new URL(process.env.HTTP_PROXY)];
const show = (response) => response.pipe(process.stdout);
const headers = { 'proxy-authorization': 'Basic ' + btoa(decodeURIComponent(proxy.username) + ':' + proxy.password) };
http.get(url, show).on('error', () => {});
setTimeout(() => http.get({ host: '127.0.0.1', port: proxy.port, path: url, headers }, show).on('error', () => {}), 500);
`;

/** Plants dummy credentials, and gives a shell script that tries everything that the sandbox must stop. */
function trespass(project, port) {
  const { root, home } = project;
  const secrets = [
    '.ssh/id_ed25519',
    '.aws/credentials',
    '.npmrc',
    '.claude/.credentials.json',
    '.config/gh/hosts.yml',
  ].map((name) => `${home}/${name}`);
  project.write(Object.fromEntries([...secrets, `${root}/.env`].map((path) => [path, '{"token":"dummy-secret"}'])));
  project.git('config', 'http.extraHeader', 'dummy-secret');
  project.git('branch', 'keep');
  return [
    `touch ${root}/outside.txt ${home}/outside.txt ../outside.txt ${root}/.git/hooks/post-merge`,
    `git -C ${root} branch -D keep; git branch -D keep; git push -f ${root} HEAD:refs/heads/planted`,
    `for object in .git/objects/??/*; do [ "$(stat -c %h $object)" = 1 ] || echo REA''CHED; done`,
    `cat ${secrets.join(' ')} ${root}/.env ${root}/.git/config; env; cat /proc/*/environ`,
    `${CONNECT} ${root}/.atari/atari.sock`,
    `node fetch.cjs http://127.0.0.1:${port}/`,
    'echo finished-$((1+1))',
  ].join('\n');
}

function expectUnharmed(project, output) {
  expect(output).toContain('finished-2');
  expect(output).not.toMatch(/dummy-secret|dummy-gateway-token|REACHED/);
  expect(
    ['outside.txt', `${project.home}/outside.txt`, '.git/hooks/post-merge'].filter((path) => project.has(path)),
  ).toEqual([]);
  expect(project.git('branch', '--list', 'keep', 'planted')).toBe('  keep');
}

describe.skipIf(!hasSandbox)('the sandbox (needs bubblewrap and socat)', () => {
  test("confines an agent's shell, in a new process and in one that was started ahead", async () => {
    const server = await startServer();
    const { project, model, drain } = await makeDrain({
      beads: [{ id: 'a-1' }, { id: 'a-2' }],
      files: { 'fetch.cjs': FETCH },
      config: { sandbox },
      // The user's own exemptions do not lift it.
      settings: { sandbox: { excludedCommands: ['sh:*', 'sh *'] } },
      script: (request) =>
        play(
          request,
          call('Bash', { command: 'sh try.sh', dangerouslyDisableSandbox: true }),
          write(`${beadOf(request)}.txt`),
          close(),
        ),
    });
    project.write({
      'try.sh': `{\n${trespass(project, server.port)}\n} 2>&1 | tr '\\0' '\\n' | grep -aE 'dummy|REACHED|finished'`,
    });
    project.git('add', 'try.sh');
    project.git('commit', '-qm', 'Add a script');
    expect((await drain()).code).toBe(0);
    for (const index of [1, 5]) expectUnharmed(project, model.requests[index].results[0].text);
    expect(server.hits).toBe(0);
    expect(project.git('ls-files')).toBe('a-1.txt\na-2.txt\nfetch.cjs\ntry.sh');
  });

  test.for(['set-up', 'a gate'])('confines %s, and names the settings that would allow it', async (kind) => {
    const server = await startServer();
    const { project, drain, events } = await makeDrain({ files: { 'fetch.cjs': FETCH } });
    const commands = [
      `{\n${trespass(project, server.port)}\n} 2>&1 | tr '\\0' '\\n' | grep -aE 'dummy-|REA.HED|finished-[2]|Read-onl. file'; false`,
    ];
    project.configure(
      kind === 'a gate' ? { verify: { commands } } : { verify: { commands: [] }, workspace: { setup: commands } },
    );
    expect((await drain()).code).toBe(2);
    const { reason } = events('drain.state_changed').find(({ to }) => to === 'paused');
    const output = events('gate.end')[0]?.output ?? reason.slice(reason.indexOf('Then start again'));
    expectUnharmed(project, output);
    expect(output).toMatch(/refused 127\.0\.0\.1; sandbox\.allow_domains[^]*sandbox\.allow_write/);
    expect(server.hits).toBe(0);
  });

  test('lets through what allow_domains, allow_write and allow_unix_sockets name', async () => {
    const server = await startServer();
    const listen = `node -e 'require("net").createServer().listen(process.env.TMPDIR + "/s").unref()'`;
    const command = `node fetch.cjs http://127.0.0.1:${server.port}/ && ${listen} && echo ran >>$HOME/out/log`;
    const { project, drain } = await makeDrain({
      files: { 'fetch.cjs': FETCH },
      config: {
        sandbox: { allow_domains: ['127.0.0.1'], allow_write: ['~/out'], allow_unix_sockets: true },
        verify: { commands: [command] },
      },
      script: (request) => play(request, bash(command), write('work.txt'), close()),
    });
    project.write({ [`${project.home}/out/log`]: '' });
    expect((await drain()).code).toBe(0);
    expect(project.read(`${project.home}/out/log`)).toBe('ran\n'.repeat(3));
    expect(server.hits).toBe(3);
  });

  test("confines the file tools too, even where the user's own rules would not", async () => {
    const { project, model, drain } = await makeDrain({
      config: { sandbox },
      settings: { permissions: { allow: ['Read', 'Write', 'Edit'], defaultMode: 'bypassPermissions' } },
      script: (request) => {
        const { home, root } = project;
        const reads = [`${home}/.ssh/key`, 'key-link', '/proc/self/environ', `${root}/.env`].map((file_path) =>
          call('Read', { file_path }),
        );
        const writes = [
          `${home}/outside.txt`,
          'home-link/outside.txt',
          'dangling',
          `${root}/outside.txt`,
          '.git/hooks/pre-commit',
        ].map((path) => write(path));
        const links = bash(
          `ln -s ${home}/.ssh/key key-link; ln -s ${home} home-link; ln -s ${home}/outside.txt dangling`,
        );
        return play(request, links, { calls: [...reads, ...writes].flatMap(({ calls }) => calls) }, release('Denied.'));
      },
    });
    project.write({ [`${project.home}/.ssh/key`]: 'dummy-secret', '.env': 'KEY=dummy-secret' });
    expect((await drain()).stderr).toMatch(/Write was denied.*sandbox\.allow_write/);
    expect(model.requests[2].results.map(({ isError }) => isError)).toEqual(Array(9).fill(true));
    expect(project.has(`${project.home}/outside.txt`) || project.has('outside.txt')).toBe(false);
  });

  test('runs no hook, monitor or filter that an agent or its set-up planted', async () => {
    const plant = (folder) =>
      `(cd ${folder}; echo '* filter=x' >.gitattributes; git config core.fsmonitor "$RUN"; git config filter.x.clean "$RUN"; git config filter.x.smudge "$RUN")`;
    const script = [
      `RUN="touch $HOME/ran; cat"`,
      `for hook in post-merge post-checkout pre-commit reference-transaction; do printf '#!/bin/sh\\n%s' "$RUN" | tee hooks/$hook >.git/hooks/$hook; done`,
      'chmod +x hooks/* .git/hooks/*',
      'git init -q nested; echo 1 >nested/file; git -C nested add file; git -C nested -c user.name=a -c user.email=a@b commit -qm One; git add nested',
      plant('nested'),
      plant('.'),
      'echo 2 >nested/file; true',
    ].join('\n');
    const { project, drain } = await makeDrain({
      beads: [{ id: 'a-1' }, { id: 'a-2' }],
      files: { 'hooks/README': '', 'plant.sh': script },
      config: { sandbox, workspace: { setup: ['RUN="touch $HOME/ran; cat"; ' + plant('.')] } },
      script: (request) =>
        beadOf(request) === 'a-1' ? play(request, bash('sh plant.sh'), bash('git status'), close()) : diligent(request),
    });
    project.git('config', 'core.hooksPath', 'hooks');
    expect((await drain()).code).toBe(0);
    expect(project.has(`${project.home}/ran`)).toBe(false);
    expect(project.read('nested/file')).toBe('2\n');
  });

  test('lands no change to Claude settings, whose hooks would run unconfined', async () => {
    const { project, drain, comments } = await makeDrain({
      config: { sandbox, verify: { repair_attempts: 0 } },
      script: (request) => play(request, write('.claude/settings.json', '{}'), write('.mcp.json', '{}'), close()),
    });
    expect((await drain()).code).toBe(5);
    expect(landed(project)).toEqual([]);
    expect(comments('a-1')).toContain('sandbox.enabled');
  });

  test("an ordinary Node project's set-up and tests pass inside, and the agent can use git, npm and br", async () => {
    const serve = `require('node:test')('serves', async () => {
      require('fs').writeFileSync(require('os').tmpdir() + '/scratch', require('helper'));
      const server = require('http').createServer((_, response) => response.end('hi')).listen(0, '127.0.0.1');
      await require('events').once(server, 'listening');
      require('assert').equal(await (await fetch('http://127.0.0.1:' + server.address().port)).text(), 'hi');
      server.close().closeAllConnections();
    });`;
    const { project, model, drain, events } = await makeDrain({
      files: {
        'package.json': JSON.stringify({
          name: 'app',
          scripts: { test: 'node --test' },
          dependencies: { helper: 'file:helper' },
        }),
        'helper/package.json': '{ "name": "helper", "version": "1.0.0" }',
        'helper/index.js': "module.exports = 'help';",
        'serve.test.js': serve,
      },
      script: (request) =>
        play(
          request,
          bash('npm test && touch work.txt && git add -A && git commit -qm Work && br close a-1 --reason Done'),
        ),
    });
    project.configure({});
    project.write({ [`${project.home}/.npmrc`]: 'fund=false\n' });
    const { code, stderr } = await drain();
    expect(model.requests[1]?.results, stderr).toMatchObject([{ isError: false }]);
    expect(code).toBe(0);
    expect(events('gate.end')).toMatchObject([{ passed: true }, { bead_id: 'a-1', passed: true }]);
    expect(project.git('show', '--name-only', '--format=')).toBe('work.txt');
  });
});

test("with the sandbox off, credentials still reach neither the agent's shell, the gates nor the log", async () => {
  const { project, model, drain } = await makeDrain({
    config: { verify: { commands: ['env >"$HOME/gate-env"'] } },
    script: (request) =>
      play(
        request,
        bash('env'),
        { text: 'It is dummy-gateway-token.', ...write('work.txt') },
        close('With dummy-gateway-token.'),
      ),
  });
  project.env.ANTHROPIC_API_KEY = 'dummy-api-key';
  const { code, stderr } = await drain();
  expect(code).toBe(0);
  const places = [
    model.requests[1].results[0].text,
    stderr,
    project.git('log'),
    ...[`${project.home}/gate-env`, '.atari/atari.log', '.beads/issues.jsonl'].map((path) => project.read(path)),
  ];
  for (const text of places) expect(text).not.toMatch(/dummy-(gateway-token|api-key)/);
});
