import * as fc from 'fast-check';
import { marked } from 'marked';
import { describe, expect, test } from 'vitest';
import { renderMarkdown } from '../../../../src/audit/report/formats/markdown/document.ts';
import { code, codeBlock, prose } from '../../../../src/support/markdown.ts';
import { codeBlocksOf, structureOf, tokensOf } from './markdown-tokens.ts';
import { HOSTILE, makeCoverage, makeFinding, makeFullReport, makeReport, makeReportWith } from './sample-report.ts';

const headingsOf = (markdown: string) => markdown.match(/^#+ .*/gm);

describe('the document', () => {
  test('opens with the warning of an incomplete run', () => {
    expect(renderMarkdown(makeFullReport()).split('\n').slice(0, 7)).toEqual([
      '# Security audit of storefront',
      '',
      '> [!WARNING]',
      expect.stringMatching(/^> \*\*Incomplete audit: 5 findings so far, 2 unverified\.\*\*/),
      '>',
      '> - 1 hunt was refused by the provider.',
      '> - 1 check failed.',
    ]);
  });

  test('gives a finding with its place, evidence, fix, call chain, validation and variants', () => {
    const report = makeFullReport();
    const [finding] = report.findings;
    const text = renderMarkdown(report).split(/^### /m)[1];
    expect(text).toContain(
      '**Critical** · `src/orders/search.js:42-43` · SQL injection (CWE-89) · confidence 90% · new',
    );
    expect(text).toContain(`\`\`\`js\n${finding.evidence}\n\`\`\``);
    expect(text).toContain(`**Fix.** ${finding.recommendation}`);
    expect(text).toContain('2. `listOrders` at `src/orders/routes.js:11`');
    expect(text).toContain(`**Validation.** ${finding.validation?.rationale}`);
    expect(text).toContain('- **High** Order export sorts the same way at `src/orders/export.js:7`');
  });

  test('accounts for what was set aside, for earlier findings and for what was not covered', () => {
    const text = renderMarkdown(makeFullReport());
    expect(text).toContain('**Check failed.** Validate gave no answer in 25 turns.');
    expect(text).toMatch(/Open redirect after login at .*Disproved: The target is compared/);
    expect(text).toContain('Compared with run `run-6`: 4 new, 1 persisting, 1 resolved, 1 unknown.');
    expect(text).toContain('**Hunt refused by the provider:** Deserialization in src/uploads.');
    expect(text).toContain('- Mail templates: No pass was left');
    expect(text).toContain('- `assets/logo.png` (binary)');
  });

  test('a clean run of a diff says how little it covered, and has no empty sections', () => {
    const scope = {
      ...makeReport().scope,
      kind: 'diff',
      deleted_files: [],
      base: 'main',
      merge_base: 'abc',
      changed_files: ['a', 'b'],
    };
    const text = renderMarkdown(makeReport({ findings: [], scope, coverage: makeCoverage(2) }));
    expect(text).toMatch(/No findings in the changed files\.\*\* Agents were shown [\d.]+% .* in 2 of 2 changed files/);
    expect(text).toContain('- Changes since: `main` (only 2 files)');
    expect(headingsOf(text)).toEqual(['# Security audit of storefront', '## Coverage', '### Unread files', '## Cost']);
  });

  test('stays short for a large tree, and says how many files it leaves out', () => {
    const coverage = makeCoverage(50_000);
    const text = renderMarkdown(makeReport({ findings: [makeFinding()], coverage }));
    const unread = coverage.files.filter((file) => file.lines_read < file.lines);
    expect(text.length).toBeLessThan(10_000);
    expect(text).toContain(`${unread.length - 50} more are in the JSON report.`);
  });
});

describe('foreign text', () => {
  const pieces = [
    ...'`*_~[]()<>!#|\\&-+=:.$@ \t\n'.split(''),
    ...'```,~~~,\n\n,    ,1,a,b.co,http://,www.,<img src=x>,&lt;,---,[a](b)'.split(','),
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 14, size: 'max' }).map((parts) => parts.join(''));

  test('adds no structure to the document, in any field', async () => {
    const plain = structureOf(renderMarkdown(makeReportWith('')));
    const check = (text: string) => {
      expect(structureOf(renderMarkdown(makeReportWith(text)))).toEqual(plain);
    };
    await fc.assert(fc.property(texts, check), { seed: 1, numRuns: 100, examples: [[HOSTILE]] });
  });

  test('as prose, shows every character but the backticks around code', async () => {
    const entities = { '&lt;': '<', '&gt;': '>', '&amp;': '&' };
    const check = (text: string) => {
      const shown = marked
        .parse(prose(text), { async: false })
        .replace(/<\/?(p|code|br)>/g, '')
        .replace(/&(lt|gt|amp);/g, (entity) => entities[entity]);
      expect(structureOf(prose(text))).toEqual([]);
      expect(shown.replace(/[\s`]|\\u0009/g, '')).toBe(text.replace(/[\s`]/g, ''));
    };
    await fc.assert(fc.property(texts, check), { seed: 2, numRuns: 3000 });
  });

  test('as evidence, is one block with exactly that text', async () => {
    const check = (text: string) => {
      expect(codeBlocksOf(codeBlock(`${text};`, 'a.js'))).toEqual([`${text};`]);
    };
    await fc.assert(fc.property(texts, check), { seed: 3, numRuns: 1000 });
  });

  test('puts addresses, mentions and issue numbers in code, where GitHub does not link them', () => {
    expect(prose('Ask @ops about #12, https://example.invalid/a or `me@example.invalid`.')).toBe(
      'Ask `@ops` about `#12,` `https://example.invalid/a` or `me@example.invalid`.',
    );
  });

  test('spells out hidden characters, and keeps a path on one line', () => {
    expect(codeBlock('if (admin\u202e) {\r\n}', 'a.c')).toBe('```c\nif (admin\\u202e) {\n}\n```');
    expect(tokensOf(code('`a\nb`')).at(-1)).toMatchObject({ type: 'codespan', text: '`a\\u000ab`' });
  });
});
