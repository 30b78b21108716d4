import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { REPORT_FORMATS, renderReport } from '../../../../src/audit/report/formats/index.ts';
import { HOSTILE, makeFullReport, makeReport, makeReportWith, RAW_CONTROL } from './sample-report.ts';

describe.each(REPORT_FORMATS)('%s', (format) => {
  test('ends in a newline and holds no terminal controls', async () => {
    const text = await renderReport(makeReportWith(HOSTILE), format);
    expect(text.endsWith('\n')).toBe(true);
    expect(text).not.toMatch(RAW_CONTROL);
  });

  test('an incomplete run without findings says why, and never "no findings"', async () => {
    const report = makeReport({ findings: [], complete: false, incomplete_reasons: ['The budget was reached.'] });
    const text = await renderReport(report, format);
    expect(text).toContain(format === 'json' ? '"complete": false' : 'Incomplete audit: nothing confirmed so far');
    expect(text).toContain('The budget was reached.');
    expect(text).not.toMatch(/no findings/i);
  });

  test('a run with only unverified findings names them, and never says "no findings"', async () => {
    const text = await renderReport(makeReport({ findings: [], unverified: makeFullReport().unverified }), format);
    expect(text).toContain('Reset tokens never expire');
    expect(text).not.toMatch(/no findings/i);
  });
});

test('JSON parses back to the report, whatever text is in it', async () => {
  const roundTrip = async (text: string) => {
    const report = makeReportWith(text);
    expect(JSON.parse(await renderReport(report, 'json'))).toEqual(report);
  };
  const examples: [string][] = [[HOSTILE], ['\r\n\u2028\ud800\\\u0085']];
  await fc.assert(fc.asyncProperty(fc.string({ unit: 'binary' }), roundTrip), { seed: 1, numRuns: 30, examples });
});
