// Random projects and edits: what a drain lands is what a person would land, using a fresh clone for every check.
import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { bash, beadOf, close, play } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';

interface Feature {
  files?: Record<string, string>;
  ignore?: string;
  setup?: string;
  gate?: string;
  config?: Record<string, string>;
}

const ROT13 = 'tr a-z n-za-m';
const FEATURES: Record<string, Feature> = {
  // Like many a build, it never removes what it made from a file that is gone.
  generatedCode: {
    ignore: 'dist/',
    setup: 'mkdir -p dist; cp src/* dist',
    gate: 'test -e dist/a && ! grep -r bug dist',
  },
  buildByTime: { ignore: 'out', gate: '{ [ out -nt src ] || cat src/* >out; } && ! grep bug out' },
  ignoredOutput: { ignore: '.cache/', gate: 'mkdir .cache && touch .cache/ran' },
  litter: { gate: 'date +%N >test.log' },
  rewritingGate: { gate: "sed -i 's/var/let/' src/* && ! grep -r var src" },
  setupEdits: { files: { lock: 'committed\n' }, setup: 'echo resolved >lock', gate: 'grep resolved lock' },
  filter: {
    files: { '.gitattributes': 'src/** filter=hide\n' },
    config: { 'filter.hide.clean': ROT13, 'filter.hide.smudge': ROT13 },
    gate: '! grep -r bug src',
  },
  lineEndings: { config: { 'core.autocrlf': 'input' } },
};
const EDITS = [
  'echo fine >>src/b',
  'echo bug >>src/b',
  'echo var >src/new',
  "printf 'fine\\r\\n' >src/dos",
  'mv src/a src/renamed',
  'mv src/b "src/b 2"',
  'rm -f src/a',
  'rm -f src/b',
  'chmod +x src/keep',
  'mkdir -p dist; touch dist/a',
];

/** Does a bead by hand in the repository `hand`, and says whether it landed. */
function byHand(project, { edit, id, setup, gates, config }) {
  const clone = `${project.top}/clone`;
  const sh = (command, cwd = clone) => spawnSync('sh', ['-c', command], { cwd, env: project.env }).status === 0;
  const settings = Object.entries({ ...config, 'user.name': 'a', 'user.email': 'a@example.invalid' });
  const freshClone = (branch) => {
    rmSync(clone, { recursive: true, force: true });
    project.git('clone', '-qb', branch, ...settings.flatMap((pair) => ['-c', pair.join('=')]), '../hand', clone);
  };
  freshClone('main');
  expect(sh(`${edit}; git add -A && git commit -qm ${id} && git push -qf origin HEAD:refs/heads/try`)).toBe(true);
  for (;;) {
    freshClone('try');
    if (![...setup, 'git add -u', ...gates].every((command) => sh(command))) return false;
    if (sh('git diff --quiet')) return sh('git push -q origin HEAD:main');
    expect(sh('git reset -q && git commit -qm Edits src && git push -q')).toBe(true);
  }
}

test('a drain gives the verdicts and the tree that fresh clones give', { timeout: 600_000 }, async () => {
  const features = fc.subarray(Object.keys(FEATURES), { minLength: 4 });
  const edits = fc.array(fc.constantFrom(...EDITS), { minLength: 4, maxLength: 4 });
  const property = fc.asyncProperty(features, edits, async (names, chosen) => {
    const parts = names.map((name) => FEATURES[name]);
    const setup = parts.flatMap((part) => part.setup ?? []);
    const gates = parts.flatMap((part) => part.gate ?? []);
    const config = Object.assign({}, ...parts.map((part) => part.config));
    const work = new Map(chosen.map((edit, index) => [`a-${index}`, `${edit}; echo ${index} >done-${index}`]));
    const { project, drain } = await makeDrain({
      beads: [...work.keys()].map((id) => ({ id })),
      config: { workspace: { setup }, verify: { commands: gates, repair_attempts: 0 } },
      script: (request) => play(request, bash(work.get(beadOf(request))), close()),
    });
    for (const [key, value] of Object.entries<string>(config)) project.git('config', key, value);
    const ignored = ['.atari', '.beads', ...parts.flatMap((part) => part.ignore ?? [])].join('\n');
    const sources = { '.gitignore': ignored, 'src/a': 'a\n', 'src/b': 'b\n', 'src/keep': 'keep\n' };
    project.commit('Features', Object.assign(sources, ...parts.map((part) => part.files)));
    project.git('clone', '-q', '--bare', '.', '../hand');

    const expected = [...work].filter(([id, edit]) => byHand(project, { edit, id, setup, gates, config }));
    const { stderr } = await drain();
    expect(landed(project), stderr).toEqual(expected.map(([id]) => id));
    expect(project.git('ls-tree', '-r', 'main')).toBe(project.git('-C', '../hand', 'ls-tree', '-r', 'main'));
  });
  await fc.assert(property, { seed: 23, numRuns: 4, endOnFailure: true });
});
