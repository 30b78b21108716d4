import { expect, test } from 'vitest';
import { makeLanding } from '../support.ts';

const conflict = (ours, theirs, size = 7, end = '\n') =>
  ['<'.repeat(size) + ours, 'a', '='.repeat(size), 'b', '>'.repeat(size) + theirs, ''].join(end);
const STASHED = conflict(' Updated upstream', ' Stashed changes');
const BIG = Buffer.alloc(11_000, 1);
const TOKEN = 'k3J9xq7Lm2Zp8Wv4';

test('large files, markers, secrets and paths that work only here are sent back, and their look-alikes land', async () => {
  const { submit, project } = await makeLanding({
    gates: [],
    files: {
      'guide.md': STASHED,
      'fixture.txt': `${STASHED}x\n`.repeat(2),
      'big.bin': BIG.toString(),
      'docs/a.md': '',
      'twin.h': '',
      'TWIN.h': '',
      'known.txt': `key=${TOKEN}\n`,
      '.gitattributes': '*.lock -diff\n',
    },
    config: { landing: { max_file_mb: 0.01 } },
    env: { NPM_TOKEN: TOKEN },
  });
  const refused = [
    [{ 'new.bin': Buffer.alloc(11_000, 2) }, 'landing.max_file_mb: new.bin'],
    [{ 'a b.js': STASHED }, 'markers remain in a b.js'],
    [{ 'crlf.js': conflict(' HEAD', ' main', 7, '\r\n') }, 'markers'],
    [{ 'bare.js': conflict('', '', 12) }, 'markers'],
    [{ 'half.js': 'b\n>>>>>>> main\n' }, 'markers'],
    [{ 'guide.md': STASHED + conflict(` ${'a'.repeat(40)}`, ` ${'b'.repeat(40)}`) }, 'markers'],
    [{ 'Guide.md': '' }, 'one path on macOS: Guide.md, guide.md'],
    [{ 'Docs/b.md': '' }, 'one path on macOS: Docs, docs'],
    [{ 'run.sh': `cd /h/atari/workspaces/shop-${'0'.repeat(10)}/session-1/tree/src` }, 'workspace is in run.sh'],
    [{ 'config.js': `const token = '${TOKEN}';\n` }, 'NPM_TOKEN to config.js'],
    [{ 'deps.lock': `++ ${TOKEN}\n` }, 'NPM_TOKEN to deps.lock'],
    [{ 'data.db': `\0\r-${TOKEN}\0` }, 'NPM_TOKEN to data.db'],
  ];
  for (const [edits, reason] of refused) {
    const outcome = await submit('a-1', edits);
    expect(outcome).toMatchObject({ kind: 'needs_repair', reason: expect.stringContaining(reason) });
    expect(JSON.stringify(outcome)).not.toContain(TOKEN);
  }
  const fine = {
    'title.md': 'Heading\n=======\n\n>>>>>>> > a deep quote\n',
    'title.rst': 'Heading\n>>>>>>>\n\nAnother\n<<<<<<<\n',
    'guide.md': STASHED + conflict(' HEAD', ' topic'),
    'docs/a.md': null,
    'docs/A.md': '',
    'fixture.txt': null,
    'moved.txt': `${STASHED}x\n`.repeat(2),
    'big.bin': Buffer.alloc(12_000, 3),
    'known.txt': `key = ${TOKEN}\n`,
    'film.mp4': `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 999999999\n`,
  };
  expect(await submit('a-1', fine, { summary: `Used ${TOKEN}.` })).toMatchObject({ kind: 'landed' });
  expect(project.git('log', '-1', '--format=%b')).toContain('Used [redacted].');
});

test("a change to any agent's settings needs a person while the sandbox is on", async () => {
  const { submit } = await makeLanding({ gates: [], config: { sandbox: { enabled: true } } });
  for (const path of ['.claude/settings.json', '.mcp.json', '.codex/config.toml']) {
    const outcome = await submit('a-1', { [path]: '{}', 'work.txt': '' });
    expect(outcome).toMatchObject({ kind: 'needs_repair', needsPerson: true, advice: expect.stringContaining(path) });
  }
});
