import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { renderSarif } from '../../../../src/audit/report/formats/sarif/log.ts';
import { hasShared } from '../../../support/needs.ts';
import { HOSTILE, makeFinding, makeFindings, makeFullReport, makeReport, makeReportWith } from './sample-report.ts';
import { githubSeverities, schemaErrors } from './sarif-checks.ts';

const runOf = (report) => JSON.parse(renderSarif(report)).runs[0];
const resultOf = (fields) => runOf(makeReport({ findings: [makeFinding(fields)] })).results[0];
const notificationsOf = (run) =>
  run.invocations[0].toolExecutionNotifications.map(({ level, message }) => `${level}: ${message.text}`);

describe.skipIf(!hasShared)('the official schema (needs ../shared)', () => {
  test.each([
    ['a full report', makeFullReport()],
    ['a killed run without findings', makeReport({ findings: [], complete: false, ended_at: null })],
    ['hostile text in every field', makeReportWith(HOSTILE)],
  ])('accepts %s', (_, report) => {
    expect(schemaErrors(JSON.parse(renderSarif(report)))).toEqual([]);
  });
});

test('each finding has its own severity in GitHub, also within one class', () => {
  const run = runOf(makeReport({ findings: makeFindings(10).map((finding) => ({ ...finding, cwe: 'CWE-89' })) }));
  expect(githubSeverities(run)).toEqual(['critical', 'high', 'medium', 'low', 'none'].flatMap((band) => [band, band]));
  expect(run.tool.driver.rules).toHaveLength(5);
});

test('rules and results have what GitHub requires', () => {
  const run = runOf(makeReport());
  const text = { text: expect.stringMatching(/^.{1,1024}$/) };
  expect(run.tool.driver.rules).toMatchObject([
    { id: 'CWE-89/critical', shortDescription: { text: 'SQL injection (CWE-89)' }, fullDescription: text, help: text },
  ]);
  const [result] = run.results;
  expect(result.partialFingerprints).toEqual({ 'atariFingerprint/v1': '5d41402abc4b2a76' });
  expect(result.locations[0].physicalLocation.region).toEqual({
    startLine: 42,
    startColumn: 1,
    endLine: 43,
    endColumn: 49,
  });
  expect(result.message.text).toMatch(/^Order search builds SQL.*ORDER BY clause.*Fix: Map/s);
});

test('no string is empty, even when the model left its texts blank', () => {
  const trace = { reachable: true, rationale: '', call_chain: [{ file: 'a.js', line: 1, function: '' }] };
  const findings = [makeFinding({ title: ' ', description: '', recommendation: null, trace })];
  expect(renderSarif(makeReport({ findings }))).not.toContain('""');
});

test('a path is encoded, and decodes to itself', async () => {
  const uriOf = (file: string) => resultOf({ file }).locations[0].physicalLocation.artifactLocation.uri;
  expect(uriOf('my dir/[id]/é#1?.js')).toBe('my%20dir/%5Bid%5D/%C3%A9%231%3F.js');
  const check = (file: string) => {
    expect(uriOf(file)).toMatch(/^[\w%/.~!*'()-]+$/);
    expect(decodeURIComponent(uriOf(file))).toBe(file);
  };
  await fc.assert(fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), check), {
    seed: 1,
    examples: [['c:/a%20b']],
  });
});

test('the call chain is a code flow, and variants are related locations', () => {
  const [result] = runOf(makeFullReport()).results;
  const describePlace = ({ physicalLocation: { artifactLocation, region }, message }) =>
    `${message.text} ${artifactLocation.uri}:${region.startLine}`;
  expect(result.codeFlows[0].threadFlows[0].locations.map(({ location }) => describePlace(location))).toEqual([
    'createApp src/server.js:18',
    'listOrders src/orders/routes.js:11',
    'searchOrders src/orders/search.js:43',
  ]);
  expect(result.relatedLocations.map(describePlace)).toEqual([
    'Order export sorts the same way src/orders/export.js:7',
  ]);
});

test('model text cannot make a link or a placeholder', () => {
  const { message } = resultOf({
    title: '\\[here](http://example.invalid) {0}',
    description: '',
    recommendation: null,
  });
  expect(message.text).toBe('\\\\\\[here\\](http://example.invalid) {{0}}');
});

test('execution is successful only for a complete run, and notifications say what is missing', () => {
  expect(runOf(makeReport()).invocations[0].executionSuccessful).toBe(true);
  const run = runOf(makeFullReport());
  expect(run.invocations[0].executionSuccessful).toBe(false);
  expect(run.results.map((result) => result.baselineState)).toEqual(['new', 'new', 'unchanged', 'new', 'new']);
  expect(notificationsOf(run)).toEqual(
    expect.arrayContaining([
      'error: 1 check failed.',
      'error: Hunt refused by the provider: Deserialization in src/uploads. The request was declined.',
      'warning: Unverified, high: Reset tokens never expire at src/orders/search.js:42-43. Check failed.',
    ]),
  );
});

test('full and diff scans have separate categories, whatever the run is called', () => {
  const scope = {
    ...makeReport().scope,
    kind: 'diff',
    deleted_files: [],
    base: 'main',
    merge_base: 'abc',
    changed_files: [],
  };
  expect(runOf(makeReport({ run_id: 'a/b' })).automationDetails.id).toBe('atari-audit/full/a%2Fb');
  expect(runOf(makeReport({ scope })).automationDetails.id).toBe('atari-audit/diff/run-7');
});

describe("GitHub's maxima", () => {
  test('a long chain keeps its end, and many variants are cut', () => {
    const call_chain = Array.from({ length: 1500 }, (_, index) => ({ file: 'a.js', line: index + 1, function: 'f' }));
    const result = resultOf({ trace: { reachable: true, rationale: '', call_chain }, variants: makeFindings(150) });
    const { locations } = result.codeFlows[0].threadFlows[0];
    expect([locations.length, result.relatedLocations.length]).toEqual([1000, 100]);
    expect(locations.at(-1).location.physicalLocation.region.startLine).toBe(1500);
  });

  test('results past 25,000 are left out, with a notification', () => {
    const trace = { reachable: true, rationale: '', call_chain: [] };
    const run = runOf(makeReport({ findings: Array(25_002).fill(makeFinding({ trace, description: '' })) }));
    expect(run.results).toHaveLength(25_000);
    expect(notificationsOf(run)).toEqual([
      "warning: 2 findings did not fit GitHub's limits. The JSON report has all.",
      'note: Agents were shown 58.3% of the lines in scope, in 44 of 60 files.',
    ]);
  });

  test('the least severe results are left out until the file gzips to 10 MB', () => {
    const noise = (seed: string) => createHash('shake128', { outputLength: 3000 }).update(seed).digest('base64');
    const findings = makeFindings(3600).map((finding) => ({ ...finding, description: noise(finding.finding_id) }));
    const text = renderSarif(makeReport({ findings }));
    expect(gzipSync(text).length).toBeLessThan(10_000_000);
    const [run] = JSON.parse(text).runs;
    expect(run.results[0].properties.findingId).toBe('f-1');
    expect(run.results.length).toBeGreaterThan(2500);
    expect(notificationsOf(run)[0]).toContain(`${3600 - run.results.length} findings did not fit`);
  });
});
