// What the sweep sends, with hunters that open nothing. It audits this package, or the folder in BENCH_AUDIT_REPO.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { answer, roleOf } from '../src/demo/audit/request.ts';
import { found, LONGEST_SUMMARY, sweptLines } from '../test/audit/reviewer.ts';
import { withAudit } from './audit/support.ts';
import { type Measure, median } from './measure.ts';

const repo = process.env.BENCH_AUDIT_REPO ?? join(import.meta.dirname, '..');
/** No model counts tokens here, so this common rule stands in for one. */
const BYTES_PER_TOKEN = 4;

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const sizeOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

export default function (): Promise<Measure[]> {
  const parts = { recon: () => answer({ ...LONGEST_SUMMARY, tasks: [] }), hunt: () => found([]) };
  return withAudit({ 'a.js': '' }, parts, async ({ model, succeed }) => {
    const { files, estimate } = JSON.parse(await succeed('audit', 'run', '--repo', repo, '--dry-run', '--json'));
    await succeed('audit', 'run', '--repo', repo, '--max-cost-usd', '0');
    const hunts = model.requests.filter((request) => roleOf(request) === 'hunt');
    const shown = new Set(hunts.flatMap(sweptLines).map(({ file, line }) => `${line} ${file}`));
    const texts: [string, Buffer][] = files.map(({ path }) => [path, readFileSync(join(repo, path))]);
    const lines = texts.flatMap(([path, text]) =>
      text
        .toString()
        .split('\n')
        .flatMap((line, at) => (line.trim() === '' ? [] : `${at + 1} ${path}`)),
    );
    const sent = sum(model.requests.map(({ bytes }) => bytes)) / BYTES_PER_TOKEN;
    const codeIn = (prompt = '') => sizeOf(prompt.slice(prompt.indexOf('\n## ')));
    return [
      {
        name: `lines of ${files.length} files that reached no hunter`,
        value: lines.filter((line) => !shown.has(line)).length,
        unit: 'lines',
        baseline: { name: 'all that are not blank', value: lines.length },
        atMost: 0,
      },
      {
        name: `the first requests of ${hunts.length} hunts, less the cached prefix`,
        value: sum(hunts.map(({ bytes, body }) => bytes - sizeOf([body.system, body.tools]))) / 1e6,
        unit: 'MB',
        baseline: { name: 'the code', value: sum(texts.map(([, text]) => text.length)) / 1e6 },
        atMost: 1.3,
      },
      {
        name: 'the median first request less its code, with the longest summary',
        value: median(hunts.map(({ bytes, prompts }) => bytes - codeIn(prompts[0]))) / 1024,
        unit: 'KB',
        baseline: { name: 'the target', value: 10 },
        atMost: 1,
      },
      {
        name: "the estimate's error",
        value: Math.abs(estimate.input_tokens - sent),
        unit: 'tokens',
        baseline: { name: 'the input that was sent', value: sent },
        atMost: 0.25,
      },
    ];
  });
}
