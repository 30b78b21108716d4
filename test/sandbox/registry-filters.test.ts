import * as fc from 'fast-check';
import * as toml from 'smol-toml';
import { expect, test } from 'vitest';
import * as yaml from 'yaml';
import { filterJson, filterLines, filterToml, filterXml, filterYaml } from '../../src/sandbox/registry-filters.ts';

const MIRROR = 'https://mirror.example.com/simple';
const withLogin = (secret) => MIRROR.replace('//', `//me:${secret}@`);

test.each([
  [
    '.npmrc',
    filterLines,
    (s) => `registry=${MIRROR}\n//mirror.example.com/:_authToken=${s}\n  _auth = ${s}\n;old=${s}`,
  ],
  ['.yarnrc', filterLines, (s) => `registry "${MIRROR}"\n"//mirror.example.com/:_password" "${s}"`],
  ['pip.conf', filterLines, (s) => `[global]\nproxy = http://me:${s}@proxy\nextra-index-url =\n    ${withLogin(s)}`],
  ['go/env', filterLines, (s) => `GOPROXY=${withLogin(s)},direct`],
  ['gradle.properties', filterLines, (s) => `repoUrl=${MIRROR}\nrepoPassword=${s}\nsigning.key=${s}\nnexusPass:${s}`],
  [
    '.yarnrc.yml',
    filterYaml,
    (s) => yaml.stringify({ npmScopes: { token: { npmRegistryServer: MIRROR, npmAuthToken: s } } }),
  ],
  ['Bundler', filterYaml, (s) => yaml.stringify({ BUNDLE_MIRROR__ALL: MIRROR, BUNDLE_GEMS__EXAMPLE__COM: `me:${s}` })],
  ['Cargo', filterToml, (s) => toml.stringify({ registries: { own: { index: `sparse+${withLogin(s)}`, token: s } } })],
  [
    'Composer',
    filterJson,
    (s) => JSON.stringify({ config: { 'github-oauth': { 'github.com': s } }, repositories: [{ url: MIRROR }] }),
  ],
  [
    'Maven',
    filterXml,
    (s) =>
      `<settings><servers><server><privateKey>${s}</privateKey></server></servers><url>${MIRROR}</url><gpg.passphrase>${s}</gpg.passphrase></settings>`,
  ],
  [
    'NuGet',
    filterXml,
    (s) => `<add key="own" value="${MIRROR}"/><packageSourceCredentials><add value="${s}"/></packageSourceCredentials>`,
  ],
])('the settings of %s keep their mirror and lose their login', async (_, filter, write) => {
  const property = fc.property(fc.stringMatching(/^[\w=+-]{0,30}$/), (middle) => {
    const filtered = filter(write(`HEAD${middle}TAIL`), []);
    expect(filtered).toContain(MIRROR);
    expect(filtered).not.toMatch(/HEAD|TAIL/);
  });
  await fc.assert(property, { seed: 11, numRuns: 30 });
});

test('a login stays as a reference to a variable that is passed on', () => {
  const npmrc = '//mirror.example.com/:_authToken=${NPM_TOKEN}';
  expect([filterLines(npmrc, ['NPM_TOKEN']), filterLines(npmrc, [])]).toEqual([npmrc, '']);
});

test('settings that change an install stay, and folders that are read-only go', () => {
  const kept =
    'ignore-scripts=true\ncafile=/etc/own.pem\nlegacy-peer-deps=true\n@auth-kit:registry=https://example.com';
  expect(filterLines(`${kept}\ncache=/home/me/cache\nstore-dir=/home/me/store`, [])).toBe(kept);
});
