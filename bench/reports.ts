// Rendering grows with the number of findings and no faster, and the HTML page stays quick with 2,000 of them.
import { REPORT_FORMATS, renderReport } from '../src/audit/report/formats/index.ts';
import { hasChromium, startBrowser } from '../test/support/browser.ts';
import { makeCoverage, makeFindings, makeReport } from '../test/audit/report/formats/sample-report.ts';
import { type Measure, median, timed } from './measure.ts';

const few = makeReport({ findings: makeFindings(200) });
const many = makeReport({ findings: makeFindings(2000) });

export default async function (): Promise<Measure[]> {
  const measures: Measure[] = [];
  for (const format of REPORT_FORMATS) {
    const cost = async (report: typeof few) => ({
      size: Buffer.byteLength(await renderReport(report, format)) / 1000,
      time: await medianOf(() => timed(() => renderReport(report, format))),
    });
    const [large, small] = [await cost(many), await cost(few)];
    measures.push(growth(`${format}, render`, 'ms', large.time, small.time, 15));
    measures.push(growth(`${format}, size`, 'KB', large.size, small.size, 10.5));
  }
  const pageSize = async (files: number) =>
    (await renderReport({ ...few, coverage: makeCoverage(files) }, 'html')).length / 1000;
  measures.push({
    name: 'html, size with 200 findings in 50,000 files',
    value: await pageSize(50_000),
    unit: 'KB',
    baseline: { name: 'in 60 files', value: await pageSize(60) },
    atMost: 2,
  });
  if (!hasChromium) console.log('  Chromium is missing, so the page is not timed.');
  return hasChromium ? [...measures, ...(await pageMeasures())] : measures;
}

async function pageMeasures() {
  const browser = await startBrowser();
  const time = async (report: typeof few) => {
    const { page } = await browser.open(await renderReport(report, 'html'));
    const load = await medianOf(async () => {
      await page.reload();
      return page.evaluate(() => performance.getEntriesByType('navigation')[0].duration);
    });
    // From the keystroke to the next frame. The first search also reads the text of every finding.
    const search = (query: string) =>
      page.evaluate(async (value) => {
        const start = performance.now();
        const input = Object.assign(document.querySelector('[name=query]'), { value });
        input.dispatchEvent(new Event('input', { bubbles: true }));
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
        return performance.now() - start;
      }, query);
    const narrow: number[] = [];
    const clear: number[] = [];
    for (let round = 0; round < 5; round++) {
      narrow.push(await search('invoice'));
      clear.push(await search(''));
    }
    await page.close();
    return { load, 'first search': narrow[0], search: median(narrow), 'clearing the search': median(clear) };
  };
  try {
    const [small, large] = [await time(few), await time(many)];
    return Object.keys(large).map((key) =>
      growth(`page, ${key}`, 'ms', large[key], small[key], key === 'first search' ? undefined : 10),
    );
  } finally {
    await browser.close();
  }
}

function growth(name: string, unit: string, value: number, baseline: number, atMost?: number): Measure {
  return { name: `${name}, 2,000 findings`, value, unit, baseline: { name: '200 findings', value: baseline }, atMost };
}

async function medianOf(measure: () => Promise<number>) {
  const values: number[] = [];
  for (let round = 0; round < 5; round++) values.push(await measure());
  return median(values);
}
