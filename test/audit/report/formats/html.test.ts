import type { Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { renderHtml } from '../../../../src/audit/report/formats/html/page.ts';
import { until } from '../../../support/project.ts';
import { hasChromium, startBrowser } from '../../../support/browser.ts';
import {
  HOSTILE,
  makeCoverage,
  makeFinding,
  makeFindings,
  makeFullReport,
  makeReport,
  makeReportWith,
} from './sample-report.ts';

test('a tree of 50,000 files adds less than 500 KB', () => {
  const size = (files: number) => renderHtml(makeReport({ coverage: makeCoverage(files) })).length;
  expect(size(50_000) - size(1)).toBeLessThan(500_000);
});

test("a minified line is cut, and the hunter's quote is then shown as well", () => {
  const excerpt = { first_line: 42, lines: [`${'a();'.repeat(500_000)}run(needle)`] };
  const page = renderHtml(makeReport({ findings: [makeFinding({ excerpt, evidence: 'run(needle)' })] }));
  expect(page.length).toBeLessThan(100_000);
  expect(page).toContain('(needle)');
});

describe.skipIf(!hasChromium)('in a browser (needs Chromium)', () => {
  let browser: Awaited<ReturnType<typeof startBrowser>>;
  beforeAll(async () => {
    browser = await startBrowser();
  });
  afterAll(() => browser.close());

  /** The test fails if the page logs an error, breaks its policy or asks for anything. */
  async function open(report = makeFullReport(), options = {}) {
    const { page, problems } = await browser.open(renderHtml(report), options);
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    return page;
  }
  const shownIds = (page: Page) =>
    page.locator('.finding:not([hidden])').evaluateAll((rows) => rows.map((row) => row.id.replace('finding-', '')));
  const textsOf = async (page: Page, selector: string) =>
    (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim());
  const focusedRow = (page: Page) => page.evaluate(() => document.activeElement?.closest('.finding')?.id);

  test('shows the funnel, the status across runs, failed work and the cost', async () => {
    const page = await open();
    expect(await textsOf(page, '.funnel tr')).toEqual([
      'Raised 16',
      'Distinct 8',
      'Confirmed 5',
      'Root causes 5',
      'Reachable 5',
    ]);
    expect(await textsOf(page, '#runs li')).toEqual([
      expect.stringContaining('Coupon lookup'),
      expect.stringContaining('Mail template'),
    ]);
    expect(await page.innerText('#coverage')).toContain('Hunt refused by the provider: Deserialization');
    expect(await textsOf(page, '.stages tr')).toContain('Hunt claude-sonnet-4-6 38 0 0 0 $6.12');
  });

  test('an incomplete run is marked in the title, at the top, and wherever one scrolls', async () => {
    const page = await open();
    expect(await page.title()).toMatch(/^Incomplete audit/);
    expect(await page.getByRole('alert').innerText()).toContain('1 hunt was refused by the provider.');
    await page.locator('footer').scrollIntoViewIfNeeded();
    expect((await page.getByRole('link', { name: 'Incomplete' }).boundingBox())?.y).toBeGreaterThanOrEqual(0);
  });

  test('a link opens a finding, with highlighted code, the call chain and the reasoning', async () => {
    const page = await open(makeFullReport(), { hash: '#finding-f-2' });
    await page.waitForSelector('#finding-f-2 .chain');
    expect(await page.locator('[open] .cited').evaluateAll((lines) => lines.map((line) => line.dataset.line))).toEqual([
      '42',
      '43',
    ]);
    // The string began on the line before.
    expect(await page.innerText('[open] [data-line="43"] > .hljs-string')).toContain('ORDER BY');
    expect(await textsOf(page, '[open] .chain b')).toEqual(['createApp', 'listOrders', 'searchOrders']);
    expect(await page.innerText('[open] .validation')).toContain('No middleware checks sort');
  });

  test('filters and search combine over all three lists, and can be cleared', async () => {
    const page = await open();
    await page.getByLabel('High').check();
    await page.getByLabel('Medium').check();
    expect(await shownIds(page)).toEqual(['f-2', 'f-3', 'f-6', 'f-7', 'f-8']);
    await page.getByLabel('Search findings').fill('REDIRECT earlier');
    expect(await shownIds(page)).toEqual(['f-8']);
    expect(await textsOf(page, '.list h2')).toEqual(['Findings 0 of 5', 'Unverified 0 of 2', 'Dismissed 1']);
    await page.getByRole('button', { name: 'Clear filters' }).click();
    expect(await shownIds(page)).toHaveLength(8);
    await page.getByLabel('Persisting').check();
    await page.getByRole('button', { name: 'Expand all' }).click();
    expect(await shownIds(page)).toEqual(['f-3']);
    expect(await page.locator('[open]').getAttribute('id')).toBe('finding-f-3');
  });

  test('works by keyboard', async () => {
    const page = await open();
    for (const key of ['j', 'j', 'j', 'k', 'Enter']) await page.keyboard.press(key);
    expect(await page.locator('[open]').getAttribute('id')).toBe('finding-f-2');
    await page.keyboard.type('/webhook\n');
    expect(await focusedRow(page)).toBe('finding-f-7');
    for (const key of ['/', 'Backspace', 'Tab', 'Space']) await page.keyboard.press(key);
    expect(await shownIds(page)).toEqual(['f-1']);
  });

  test('among 2,000 findings, keys and a search bring their finding into view', async () => {
    const page = await open(makeReport({ findings: makeFindings(2000) }), { hash: '#finding-f-1990' });
    await page.keyboard.type('kk');
    expect(await focusedRow(page)).toBe('finding-f-1988');
    expect((await page.locator(':focus').boundingBox())?.y).toBeGreaterThan(100);
    await page.keyboard.type('/marker-1234-');
    expect(await shownIds(page)).toEqual(['f-1234']);
    const box = await page.locator('#finding-f-1234').boundingBox();
    expect(box?.y).toBeGreaterThan(100);
    expect(box?.y).toBeLessThan(600);
  });

  test('the map of 50,000 files stays small, and leads to any one of them', async () => {
    const coverage = makeCoverage(50_000);
    const page = await open(makeReport({ coverage }));
    await page.locator('#entries').getByRole('button', { name: 'packages/' }).press('Enter');
    expect(await page.locator('#map div').count()).toBeLessThan(2500);
    expect(await page.evaluate(() => document.activeElement?.id)).toBe('entries');
    await page.locator('#map div', { hasText: 'part-7/lib/' }).click({ position: { x: 8, y: 8 } });
    expect(await page.innerText('#crumbs')).toBe('All files / packages / part-7/lib');
    await page.getByPlaceholder('Find a file').fill('v3/orders/cache');
    const file = coverage.files.find(({ path }) => path === 'packages/part-7/lib/v3/orders/cache.js');
    expect(await textsOf(page, '#entries li')).toEqual([
      `v3/orders/cache.js ${file?.lines_read} of ${file?.lines} lines read`,
    ]);
  });

  test('the map of one folder with 50,000 files is one tile and a short list', async () => {
    const coverage = makeCoverage(50_000);
    for (const file of coverage.files) file.path = file.path.replaceAll('/', '-');
    const page = await open(makeReport({ coverage }));
    await page.getByText('49800 more; search to find one.').waitFor();
    expect(await textsOf(page, '#map div')).toEqual(['50000 smaller']);
  });

  test('hostile text in every field adds no element, and is shown as it is', async () => {
    const kindsOf = async (page: Page) => {
      await page.waitForSelector('#map div');
      return page.evaluate(() =>
        [...document.querySelectorAll('script, style, img, a, details, [onerror]')].map((e) => e.tagName),
      );
    };
    const page = await open(makeReportWith(HOSTILE));
    expect(await kindsOf(page)).toEqual(await kindsOf(await open()));
    expect(await page.textContent('#unverified .finding:last-child pre')).toContain(HOSTILE.split('\u001b')[0]);
    expect(await page.title()).toMatch(/^Incomplete audit/);
  });

  test('the policy would stop a script or an image that got into the page', async () => {
    const injected = '<script>document.title = "ran"</script><img src="data:image/png,"><footer>';
    const { page, problems } = await browser.open(renderHtml(makeReport()).replace('<footer>', injected));
    onTestFinished(() => page.close());
    expect(await page.title()).toBe('1 finding · storefront');
    await until(() => problems.length >= 2);
    expect(problems.filter((text) => text.includes('Content Security Policy'))).toHaveLength(2);
  });

  test.each(['light', 'dark'])('fits a narrow screen in %s', async (colorScheme) => {
    const page = await open(makeReportWith('x'.repeat(150)), { colorScheme, viewport: { width: 320, height: 640 } });
    await page.getByRole('button', { name: 'Expand all' }).click();
    await page.waitForSelector('#map div');
    const { width, background } = await page.evaluate(() => ({
      width: document.documentElement.scrollWidth,
      background: getComputedStyle(document.body).backgroundColor,
    }));
    expect(width).toBe(320);
    expect(Number(/\d+/.exec(background)) > 128).toBe(colorScheme === 'light');
  });

  test('prints every finding open, on white, without the controls', async () => {
    const page = await open(makeFullReport(), { colorScheme: 'dark' });
    await page.emulateMedia({ media: 'print' });
    expect((await page.innerText('main')).match(/Fingerprint/g)).toHaveLength(8);
    expect(await page.getByLabel('Search findings').isVisible()).toBe(false);
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(255, 255, 255)');
  });

  test('can be read without JavaScript', async () => {
    const page = await open(makeReport(), { javaScriptEnabled: false });
    expect(await page.locator('.fix').textContent()).toContain('Map sort to a fixed list');
    expect(await page.locator('#filters').isVisible()).toBe(false);
  });
});
