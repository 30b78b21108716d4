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

const PHONE = { width: 390, height: 720 };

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
  /** The pixels between an element and the lowest of the bars that stay at the top, give or take a border. */
  const gapAbove = (page: Page, selector: string, bars = '#sections, #filters') =>
    page.locator(selector).evaluate((target, bars) => {
      const stuck = [...document.querySelectorAll(bars)].filter((bar) => getComputedStyle(bar).position === 'sticky');
      const edge = Math.max(...stuck.map((bar) => bar.getBoundingClientRect().bottom));
      const gap = target.getBoundingClientRect().top - edge;
      return Math.abs(gap) < 2 ? 0 : gap;
    }, bars);
  /** Rows get their true height only in the frames after they come near the view. */
  const settled = (page: Page) =>
    page.evaluate(async () => {
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    });

  test('shows the funnel, the status across runs, failed work and the cost', async () => {
    const page = await open();
    expect(await textsOf(page, '.funnel tr')).toEqual([
      'Raised 16',
      'Distinct 8',
      'Confirmed 5',
      'Root causes 5',
      'Reported 5',
    ]);
    expect(await textsOf(page, '#runs li')).toEqual([
      expect.stringContaining('Coupon lookup'),
      expect.stringContaining('Mail template'),
    ]);
    expect(await page.innerText('#coverage')).toContain('Hunt refused by the provider: Deserialization');
    expect(await textsOf(page, '.stages tr')).toContain('Hunt claude-sonnet-4-6 $6.12 38 0 0 0');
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

  test.each([
    [true, 'Complete audit: 5 findings, 2 unverified'],
    [false, 'Incomplete audit: 5 findings so far, 2 unverified'],
  ])(
    'the first screen of a phone has the state, the share read and the worst finding (complete: %s)',
    async (complete, state) => {
      const page = await open({ ...makeReportWith('long words '.repeat(100)), complete }, { viewport: PHONE });
      const worst = page.getByRole('link', { name: 'Worst finding' });
      for (const part of [page.getByText(state), page.locator('header').getByText(/\d% of the lines/), worst]) {
        const { y, height } = (await part.boundingBox())!;
        expect(y + height).toBeLessThan(PHONE.height);
      }
      await worst.click();
      expect(await page.locator('[open]').getAttribute('data-severity')).toBe('critical');
      expect(await gapAbove(page, '[open]')).toBe(0);
    },
  );

  test('an unverified finding that is worse than all confirmed ones is on the first screen too', async () => {
    const { unverified } = makeFullReport();
    const page = await open(makeReport({ findings: [makeFinding({ severity: 'low' })], unverified }));
    expect(await textsOf(page, '.worst b')).toEqual([expect.stringContaining('Order search'), unverified[0].title]);
  });

  test("a folder means a finding's own, and a search covers what it and its variants say", async () => {
    const page = await open();
    const inOrders = ['f-1', 'f-6', 'f-7', 'f-8'];
    for (const [query, ids] of [
      ['src/orders/', inOrders],
      ['Orders/', inOrders],
      ['src/server.js', []],
      ['hunter', []],
      ['validation', []],
      ['listOrders', ['f-1', 'f-2', 'f-3', 'f-4', 'f-5']],
      ['f-9', ['f-1']],
      ['b9719d911017c592', ['f-1']],
      ['disproved', ['f-8']],
    ] as const) {
      await page.getByLabel('Search findings').fill(query);
      expect([query, await shownIds(page)]).toEqual([query, ids]);
    }
    await page.getByRole('button', { name: 'Clear filters' }).click();
    await page.getByRole('combobox').selectOption({ label: 'src/orders/ (4)' });
    expect(await shownIds(page)).toEqual(inOrders);
  });

  test('shows where a finding came from, how its severity moved, and what is disputed or triaged', async () => {
    const { unverified, dismissed, comparison } = makeFullReport();
    const page = await open(
      makeReport({
        cost_guessed: true,
        findings: [makeFinding({ tools: ['<b>Scan'], claimed_severity: 'high', earlier_severity: 'low' })],
        unverified: [{ ...unverified[0], cause: 'disputed' }],
        dismissed: [{ ...dismissed[0], cause: 'accepted', reason: 'Only staff reach it.' }],
        comparison: { ...comparison!, disputed: comparison!.unknown, unknown: [] },
      }),
    );
    expect(await page.locator('.note, .tag').allTextContents()).toEqual([
      'Imported from <b>Scan',
      'Claimed as high',
      'Was low before',
      'New',
      'Disputed',
      'Triaged as accepted',
    ]);
    expect(await page.textContent('#findings')).not.toContain('confidence');
    expect(await page.textContent('#dismissed .reason')).toContain('Only staff reach it.');
    expect(await textsOf(page, '#runs h3')).toEqual(['Resolved 1', 'Disputed 1']);
    expect(await page.innerText('header')).toContain('$12.00 (a guess)');
  });

  test('the filter for new findings shows as many as the comparison counts', async () => {
    const page = await open();
    await page.getByLabel('New', { exact: true }).check();
    expect(await page.innerText('#runs')).toContain(`${(await shownIds(page)).length} new`);
  });

  test.each([900, 390])(
    'at %i pixels, a key puts the next finding at the top, from where the reader is',
    async (width) => {
      const page = await open(makeReport({ findings: makeFindings(100) }), { viewport: { width, height: 720 } });
      const goesTo = async (key: string, id: string) => {
        await page.keyboard.press(key);
        await settled(page);
        expect([await focusedRow(page), await gapAbove(page, `#finding-${id}`)]).toEqual([`finding-${id}`, 0]);
      };
      expect(await page.innerText('.keys')).toMatch(/j k next, previous/);
      await page.getByRole('button', { name: 'Expand all' }).click();
      await goesTo('j', 'f-1');
      await goesTo('j', 'f-2');
      await page.locator('#finding-f-80 .fix p').click();
      await goesTo('j', 'f-81');
      await page.locator('#finding-f-40 .fix').evaluate((fix) => fix.scrollIntoView());
      await settled(page);
      await goesTo('k', 'f-40');
      await goesTo('k', 'f-39');
      await page.getByLabel('Low').check();
      await settled(page);
      expect(await gapAbove(page, '.chip.low', '#sections')).toBeGreaterThanOrEqual(0);
    },
  );

  test('the address follows the view, through a reload and Back', async () => {
    const page = await open(makeFullReport(), { hash: '#finding-f-1' });
    const hash = () => page.evaluate(() => location.hash);
    await page.locator('#finding-f-3 summary').click();
    expect(await hash()).toBe('#finding-f-3');
    await page.getByLabel('High').check();
    await page.getByLabel('Search findings').pressSequentially('the sort');
    await page.getByRole('link', { name: 'Coverage', exact: true }).click();
    await page.locator('#entries').getByRole('button', { name: 'src/' }).click();
    expect(await hash()).toBe('#coverage?query=the+sort&severity=high&map=src');

    await page.reload();
    await page.waitForSelector('#map div');
    expect(await page.innerText('#crumbs')).toBe('All files / src');
    expect([await page.inputValue('[name=query]'), await shownIds(page)]).toEqual(['the sort', ['f-2', 'f-6', 'f-7']]);
    await page.goBack();
    expect(await page.innerText('#crumbs')).toBe('All files');
    for (const _ of ['link', 'typing']) await page.goBack();
    expect([await page.inputValue('[name=query]'), await page.getByLabel('High').isChecked()]).toEqual(['', true]);
    await page.goBack();
    expect([await focusedRow(page), (await shownIds(page)).length]).toEqual(['finding-f-3', 8]);
    await page.keyboard.press('End');
    await until(async () => (await hash()) === '');
  });

  test('a link to a finding or to the view can be copied, and one to a hidden finding clears the filters', async () => {
    const permissions = ['clipboard-read', 'clipboard-write'];
    const page = await open(makeFullReport(), { permissions, hash: '#finding-f-2?severity=high' });
    const copied = async (within: string) => {
      await page.locator(within).getByRole('button', { name: 'Copy link' }).click();
      await page.locator(within).getByText('Copied').waitFor();
      return page.evaluate(() => navigator.clipboard.readText());
    };
    expect(await copied('#finding-f-2')).toMatch(/^file:.*\.html#finding-f-2$/);
    expect(await copied('#filters')).toMatch(/^file:.*\.html#finding-f-2\?severity=high$/);
    await page.getByRole('link', { name: 'Worst finding' }).click();
    expect([await focusedRow(page), (await shownIds(page)).length]).toEqual(['finding-f-1', 8]);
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
    await page.getByText('200 of 50000.').waitFor();
    expect(await textsOf(page, '#map div')).toEqual(['50000 smaller']);
  });

  test('the list of files goes on to its end, and can be kept to those that nobody read', async () => {
    const coverage = makeCoverage(3000);
    const page = await open(makeReport({ coverage }));
    const listed = () => page.locator('#entries .entry > :nth-child(2)').allTextContents();
    const paths = (wanted: (file: (typeof coverage.files)[0]) => boolean) =>
      coverage.files.filter(wanted).map(({ path }) => path);
    await page.waitForSelector('#map div');
    await page.getByLabel('Unread only').check();
    await page.getByRole('button', { name: /^Show \d+ more/ }).click();
    expect(await listed()).toEqual(paths(({ lines_read }) => lines_read === 0));
    await page.getByLabel('Partly read').check();
    for (const _ of [1, 2]) await page.getByRole('button', { name: /^Show \d+ more/ }).click();
    expect(await listed()).toEqual(paths(({ lines, lines_read }) => lines_read < lines));
  });

  test('inside a folder, a file is found by its name, by its full path, and in another folder', async () => {
    const page = await open(makeReport(), { hash: '#coverage?map=src/orders' });
    await page.waitForSelector('#map div');
    for (const [typed, found] of [
      ['SEARCH', 'search.js'],
      ['./src/orders/search.js:42-43', 'search.js'],
      ['src/mail/cache.js', 'src/mail/cache.js'],
    ]) {
      await page.getByPlaceholder('Find a file').fill(typed);
      expect(await textsOf(page, '#entries .entry > :nth-child(2)')).toEqual([found]);
    }
  });

  test('says what share was needed, what no agent could see, and why each file was left out', async () => {
    const vendored = Array.from({ length: 600 }, (_, index) => ({
      path: `vendor/${index}.js`,
      reason: 'vendored' as const,
    }));
    const unreviewable = [{ path: 'src/huge.js', reason: 'too_large' as const }];
    const coverage = { ...makeCoverage(60), min_percent: 100, left_out: [...vendored, ...unreviewable], unreviewable };
    const change = {
      kind: 'diff' as const,
      base: 'main',
      merge_base: 'abc',
      changed_files: [],
      deleted_files: ['auth.js'],
    };
    const page = await open(makeReport({ complete: false, coverage, scope: { ...makeReport().scope, ...change } }));
    expect(await page.innerText('header')).toContain('A complete run needs 100%.');
    expect(await textsOf(page, '#coverage > .card li li')).toEqual(['src/huge.js']);
    expect(await textsOf(page, '#coverage .cards .lines > li')).toEqual(['auth.js', 'Vendored 600', 'Too large 1']);
    await page.getByText('Vendored').click();
    expect(await page.innerText('#coverage')).toMatch(/vendor\/499\.js\s+100 more are in the JSON report/);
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
    const total = (await page.locator('.stages tfoot td').first().boundingBox())!;
    expect(total.x + total.width).toBeLessThan(300);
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
