import { extname } from 'node:path';
import { buildReport } from '../../audit/report/build.ts';
import { renderReport, REPORT_FORMATS } from '../../audit/report/formats/index.ts';
import { renderBaseline } from '../../audit/runs/baseline.ts';
import { choice } from '../../config/fields.ts';
import { countOf } from '../../support/text.ts';
import { note, print, writeOut } from '../output.ts';
import { chooseRun, type RunChoice } from '../../audit/runs/choose.ts';
import { readFlag } from './flags.ts';

interface OutputFlags extends RunChoice {
  out?: string;
  format?: string;
}

export async function report(flags: OutputFlags): Promise<void> {
  const formats = choice(REPORT_FORMATS);
  const implied = formats.safeParse(extname(flags.out ?? '').slice(1)).data;
  const format = readFlag('--format', flags.format, formats) ?? implied ?? 'md';
  const { store, run } = chooseRun(flags, note);
  const text = await renderReport(buildReport(store.load(run)), format);
  if (flags.out === undefined) process.stdout.write(text);
  else writeOut(flags.out, text, `the report of the run ${run.id}`);
}

export function baseline(flags: OutputFlags): void {
  const { store, run } = chooseRun(flags, note);
  const audit = store.load(run);
  const { text, count } = renderBaseline(audit);
  if (!buildReport(audit).complete) note(`The run ${run.id} is incomplete, so the baseline may lack findings.`);
  if (flags.out === undefined) print(text.trimEnd());
  else writeOut(flags.out, text, `a baseline of ${countOf(count, 'finding')}`);
}
