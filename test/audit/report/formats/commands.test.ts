// The formats through `atari audit run` and `atari audit report`, with a scripted model.
import { describe, expect, onTestFinished, test } from 'vitest';
import { hasShared } from '../../../support/needs.ts';
import { finding, found } from '../../reviewer.ts';
import { makeAudit } from '../../support.ts';
import { hasChromium, startBrowser } from '../../../support/browser.ts';
import { codeBlocksOf, structureOf } from './markdown-tokens.ts';
import { HOSTILE, RAW_CONTROL } from './sample-report.ts';
import { githubSeverities, schemaErrors } from './sarif-checks.ts';

/** Runs an audit, and gives a way to print its report. */
async function audited(setup: Parameters<typeof makeAudit>[0], code = 0, ...args: string[]) {
  const { project, audit } = await makeAudit(setup);
  expect(await audit(...args)).toMatchObject({ code });
  return async (format: string) => {
    const run = await project.run(['audit', 'report', '--format', format]);
    expect(run).toMatchObject({ code: 0 });
    return run.stdout;
  };
}

describe('critical and low findings of one class under `my dir/`', () => {
  const line = 'query(request.sort);';
  const files = { 'my dir/orders.js': line, 'my dir/[admin]/café.js': line };
  const hunt = ({ task: { target_files } }) => {
    const [file] = target_files;
    return found([finding(file, 1, line, { severity: file.includes('orders') ? 'critical' : 'low' })]);
  };
  const sarif = async (...args: string[]) => {
    const print = await audited({ files, parts: { hunt } }, 0, ...args);
    return JSON.parse(await print('sarif'));
  };
  const urisOf = (run) => run.results.map(({ locations }) => locations[0].physicalLocation.artifactLocation.uri);

  test('paths are encoded, and each severity is right in GitHub', async () => {
    const [run] = (await sarif()).runs;
    expect(urisOf(run)).toEqual(['my%20dir/orders.js', 'my%20dir/%5Badmin%5D/caf%C3%A9.js']);
    expect(githubSeverities(run)).toEqual(['critical', 'low']);
    expect(run.invocations[0].executionSuccessful).toBe(true);
  });

  test('an audit of that folder alone names the same paths, in a category of its own', async () => {
    const [run] = (await sarif('--repo', 'my dir', '--run-id', 'part')).runs;
    expect(urisOf(run)).toEqual(['my%20dir/orders.js', 'my%20dir/%5Badmin%5D/caf%C3%A9.js']);
    expect(run.automationDetails.id).toBe('atari-audit/full/my%20dir/part');
  });

  test.skipIf(!hasShared)('the SARIF passes the official schema (needs ../shared)', async () => {
    expect(schemaErrors(await sarif())).toEqual([]);
  });
});

describe('evidence that contains a code fence and a script tag', () => {
  const evidence = ['const page = `', '```', '</pre><script>document.title = "ran"</script>', '```', '`;'].join('\n');
  const hunt = () => found([finding('page.js', 1, evidence, { line_end: 5, description: HOSTILE })]);
  const setup = { files: { 'page.js': `${evidence}\n` }, parts: { hunt } };

  test('stays text in Markdown', async () => {
    const markdown = await (await audited(setup))('md');
    expect(codeBlocksOf(markdown)).toEqual([evidence]);
    expect(structureOf(markdown).filter((type) => ['html', 'link', 'image'].includes(type))).toEqual([]);
    expect(markdown).not.toMatch(RAW_CONTROL);
  });

  test.skipIf(!hasChromium)('stays text in HTML (needs Chromium)', async () => {
    const html = await (await audited(setup))('html');
    const browser = await startBrowser();
    onTestFinished(() => browser.close());
    const { page, problems } = await browser.open(html);
    expect(await page.locator('.cited').allTextContents()).toEqual(evidence.split('\n').map((line) => `${line}\n`));
    expect(await page.locator('main script, img').count()).toBe(0);
    expect(await page.title()).toBe('1 finding · project');
    expect(problems).toEqual([]);
  });
});

test('a run whose only hunt was refused is no clean bill in any format', async () => {
  const print = await audited({ parts: { hunt: () => ({ refusal: true }) } }, 5);
  const [md, html, sarif] = await Promise.all(['md', 'html', 'sarif'].map(print));
  for (const text of [md, html, sarif]) {
    expect(text).toContain('Incomplete audit: nothing confirmed so far');
    expect(text).not.toMatch(/no findings/i);
  }
  expect(JSON.parse(sarif).runs[0].invocations[0].executionSuccessful).toBe(false);
});
