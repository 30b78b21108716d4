import { expect, test } from 'vitest';
import { readSince } from '../../../src/drain/report/since.ts';
import { hasChromium, startBrowser } from '../../support/browser.ts';
import { makeProject } from '../../support/fixtures.ts';
import { writeNight } from './sample-night.ts';

test.skipIf(!hasChromium)("the page fits a phone, loads nothing, and keeps an agent's text as text", async () => {
  const project = makeProject();
  writeNight(project, 16, `<img src=x onerror=alert(1)></pre><script>alert(1)</script> ${'long'.repeat(80)}`);
  const browser = await startBrowser();
  try {
    const { stdout } = await project.run(['report', '--format', 'html']);
    const { page, problems } = await browser.open(stdout, { viewport: { width: 360, height: 740 } });
    await page.click('#landed summary');
    expect(await page.locator('img, script').count()).toBe(0);
    expect(await page.textContent('h1')).toBe('14 beads landed, and 2 need you.');
    expect(await page.locator('.track .working').count()).toBe(16);
    expect(await page.textContent('header')).toContain('≈$4.80');
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    expect(problems).toEqual([]);
  } finally {
    await browser.close();
  }
});

test('--since takes durations, times of day and dates, and refuses what is none or lies ahead', () => {
  const now = new Date(2027, 2, 5, 7, 30).getTime();
  expect(readSince(' 12H', now)).toBe(now - 12 * 3_600_000);
  expect(readSince('18:00', now)).toBe(new Date(2027, 2, 4, 18).getTime());
  expect(readSince('2027-03-01', now)).toBe(new Date(2027, 2, 1).getTime());
  expect(readSince('2027-03-01T10:00:00Z', now)).toBe(Date.UTC(2027, 2, 1, 10));
  expect(readSince('all', now)).toBe(0);
  for (const typed of ['', '5', '2027-02-30', '2027-13-01', '25:00'])
    expect(() => readSince(typed, now)).toThrow('is no time');
  expect(() => readSince('2027-04-01', now)).toThrow('future');
});
