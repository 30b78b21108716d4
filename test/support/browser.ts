// Real Chromium, for the tests and the benchmark of the HTML reports.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type BrowserContextOptions, chromium } from 'playwright-core';
import { findProgram } from './needs.ts';

const executablePath = findProgram('chromium');
export const hasChromium = executablePath !== undefined;

export async function startBrowser() {
  const home = mkdtempSync(join(tmpdir(), 'atari-browser-'));
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
  const browser = await chromium.launch({ executablePath, args, env: { HOME: home, PATH: '/usr/bin:/bin' } });
  let files = 0;
  return {
    /** Opens a page from a file, offline. `problems` collects errors, policy violations and requests for anything else. */
    async open(html: string, { hash = '', ...options }: BrowserContextOptions & { hash?: string } = {}) {
      const file = join(home, `report-${files++}.html`);
      writeFileSync(file, html);
      const url = pathToFileURL(file).href;
      const page = await browser.newPage({ offline: true, ...options });
      // The test's own limit applies, which allows for a loaded machine.
      page.setDefaultTimeout(0);
      const problems: string[] = [];
      page.on('pageerror', (error) => problems.push(error.message));
      page.on('console', (message) => problems.push(message.text()));
      page.on('request', (request) => request.url().startsWith(url) || problems.push(request.url()));
      await page.goto(url + hash);
      return { page, problems };
    },
    async close() {
      await browser.close();
      rmSync(home, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
