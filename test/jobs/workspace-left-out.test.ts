// Every file that an agent leaves lands, is kept on its branch, or is named to it.
import { renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bash, beadOf, close, play, release, silence } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { makeProject } from '../support/fixtures.ts';
import { until } from '../support/project.ts';
import { changesOf, runSteps } from './workspace-steps.ts';

const FILES = { '.gitignore': 'lib/\ndist/\n*.log\n*.png\n.env\n__pycache__/\npublic/vendor.js\n', 'src/main.js': '' };
const LIB = `mkdir src/lib; echo util >src/lib/util.js; echo "import './lib/util.js';" >src/main.js`;
const pathsOf = ({ leftOut = [] }) => leftOut.map(({ path }) => path);

const PATCH = expect.stringMatching(/^\.atari\/side-work\/\w+\.patch$/);

test("new instructions and a file beside set-up's land, build output costs no session, and refs are current", async () => {
  const edits = {
    'a-1': 'echo new >CLAUDE.md; echo page >public/index.html; mkdir dist; cp src/main.js dist; echo one >src/main.js',
    'a-2': 'echo oops >src/main.js; git checkout origin/main -- src/main.js; echo two >two.txt',
  };
  const { project, model, drain } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }],
    files: FILES,
    config: { workspace: { setup: ['mkdir -p public; touch public/vendor.js'] } },
    script: (request) => play(request, bash(edits[beadOf(request)]), close()),
  });
  expect((await drain()).code).toBe(0);
  expect(['CLAUDE.md', 'public/index.html', 'src/main.js'].map((path) => project.read(path))).toEqual([
    'new\n',
    'page\n',
    'one\n',
  ]);
  expect(JSON.stringify(model.requests[2].results)).toContain('do not land, as usual: dist/');
  expect(model.requests).toHaveLength(6);
});

test('a bead that needs an ignored file lands once its agent adds that, and otherwise waits for a person', async () => {
  const { project, drain, comments } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }],
    files: FILES,
    script: (request) => {
      const mend = beadOf(request) === 'a-1' ? 'true' : 'git add -f src/lib/util.js';
      return play(request, bash(request.prompts.length === 1 ? LIB : mend), close());
    },
  });
  expect((await drain()).code).toBe(5);
  expect(landed(project)).toEqual(['a-2']);
  expect(project.read('src/lib/util.js')).toBe('util\n');
  expect(project.bead('a-1').status).toBe('blocked');
  expect(comments('a-1')).toMatch(/src\/lib\/util\.js: Git ignores it.*left-out\/a-1/);
});

test('a close does not hold for files that are changed after it, but a commit changes none', async () => {
  const after = { 'a-1': 'echo undone >work', 'a-2': 'git add -A; git commit -qm Work' };
  const { project, drain } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }],
    config: { follow_up: { enabled: false } },
    script: (request) => play(request, bash('echo done >work'), close(), bash(after[beadOf(request)])),
  });
  await drain();
  expect(landed(project)).toEqual(['a-2']);
});

test('stashes, side branches and detached commits of a released bead are on its branch', async () => {
  const commit = (name) => `echo ${name} >${name}; git add ${name}; git commit -qm ${name}`;
  const work = `git switch -qc side; ${commit('side')}; git switch -q atari/a-1
    git switch -q --detach; ${commit('detached')}; git switch -q atari/a-1
    echo stashed >stashed; git stash -qu; echo plain >plain`;
  const { project, drain } = await makeDrain({
    files: { 'work.sh': work },
    script: (request) => play(request, bash('sh work.sh'), release('Stuck.')),
  });
  await drain();
  expect(changesOf(project, 'atari/a-1')).toEqual(['A detached', 'A plain', 'A side', 'A stashed']);
});

test('work that was cut short is found after the project is renamed', async () => {
  let killed = false;
  const { project, model } = await makeDrain({
    script: (request) => (killed ? play(request, close()) : play(request, bash('echo work >work.txt'), silence)),
  });
  const first = project.start(['start']);
  await until(() => model.requests.length === 2);
  first.child.kill('SIGKILL');
  await first.done;
  killed = true;
  const moved = `${project.top}/moved`;
  renameSync(project.root, moved);
  await project.run(['start', '--until-empty'], { cwd: moved });
  renameSync(moved, project.root);
  expect(landed(project)).toEqual(['a-1']);
  expect(project.read('work.txt')).toBe('work\n');
});

test('a file is listed if the work seems to need it, and named in any case', () => {
  const project = makeProject({ files: FILES });
  project.write({ '.env': 'PORT=1\n' });
  const cases: [string, string[], string][] = [
    [LIB, ['src/lib/util.js'], 'src/lib/util.js'],
    ['mkdir src/lib; echo 1 >src/lib/spare.py; touch work', ['src/lib/spare.py'], 'spare.py'],
    ['printf "\\0" >logo.png; echo "logo.png" >page.html', ['logo.png'], 'logo.png'],
    ['printf "\\0" >shot.png; touch work', [], 'shot.png'],
    ['mkdir .atari; echo a >.atari/prompt.md', ['.atari/prompt.md'], '.atari/prompt.md'],
    ['echo PORT=2 >.env; touch work', ['.env'], '.env'],
    ['touch .env; git add -f .env; git commit -qm Add; touch work', [], ''],
    [`mkdir lib; cp src/main.js lib; echo "import '../lib/main.js';" >test.js`, [], 'lib/main.js'],
    ['mkdir __pycache__; touch __pycache__/a.pyc run.log', [], 'run.log'],
    ['mkdir fixtures; touch fixtures/a.log; echo "read(fixtures/a.log)" >test.js', ['fixtures/a.log'], 'a.log'],
    ['mkdir src/lib; echo "// Code generated by a tool" >src/lib/api.go; touch work', [], 'api.go'],
    ['echo again >public/vendor.js; touch work', [], 'public/vendor.js'],
    ['echo try >try.js; git stash -qu; touch work', [PATCH], 'stash'],
    ['echo try >src/main.js; git stash -q; echo better >src/main.js', [], 'stash'],
    ['echo work >src/main.js; git stash -q', [], 'stash'],
  ];
  const outcomes = runSteps(
    project,
    { copy: ['.env'], setup: ['mkdir public; touch public/vendor.js'] },
    ...cases.map(([agent]) => ({ agent })),
  );
  for (const [index, [agent, needed, named]] of cases.entries()) {
    expect(pathsOf(outcomes[index]), agent).toEqual(needed);
    expect(outcomes[index].told, agent).toContain(named);
  }
  expect(changesOf(project, outcomes.at(-1).commit)).toEqual(['M src/main.js']);
  expect(project.git('log', '--all', '--', '.env')).toBe('');
});

test.for([
  ['does nothing', 'cat src/lib/util.js', ['src/lib/util.js']],
  ['adds it', 'git add -f src/lib/util.js', []],
  ['deletes it', 'rm src/lib/util.js', []],
] as const)('the next session has a file that was left out, and %s', ([, agent, listed]) => {
  const project = makeProject({ files: FILES });
  const [first] = runSteps(project, {}, { agent: LIB, branch: 'atari/a' }, { agent: 'test ! -e src/lib' });
  expect(project.read(`${/kept in (.*)\.$/.exec(first.leftOut[0].note)[1]}/src/lib/util.js`)).toBe('util\n');
  expect(pathsOf(runSteps(project, {}, { agent, branch: 'atari/a', at: 'atari/a' })[0])).toEqual(listed);
});

test('a stash that was left counts as left out until a session has dealt with it', () => {
  const project = makeProject({ files: FILES });
  const next = (agent) => runSteps(project, {}, { agent, branch: 'atari/a', at: 'atari/a' })[0];
  const agent = 'echo real >src/main.js; echo new >new.js; git stash -qu; touch notes';
  const [first] = runSteps(project, {}, { agent, branch: 'atari/a' });
  expect(first.leftOut[0].note).toContain('src/main.js, new.js');
  expect(pathsOf(next('true'))).toEqual([PATCH]);
  expect(pathsOf(next('git apply -3 .atari/side-work/*; rm .atari/side-work/*'))).toEqual([]);
  expect(project.git('diff', '--name-only', 'main', 'atari/a')).toBe('new.js\nnotes\nsrc/main.js');
});

test('a later session has the tip of main even if another branch of the repository is broken', () => {
  const project = makeProject();
  runSteps(project, {}, { agent: 'true' });
  project.commit('Later');
  project.write({ '.git/refs/heads/HEAD/x': `${project.git('rev-parse', 'main')}\n` });
  expect(runSteps(project, {}, { agent: 'git log -1 --format=%s origin/main' })[0].stdout).toBe('Later\n');
});
