// The findings that a project has accepted for now. The file is meant to be committed, so it holds no model text.
import * as z from 'zod';
import { messageOf, UsageError } from '../../support/errors.ts';
import { readUserFile } from '../../support/files.ts';
import { anchorSchema } from '../fingerprint.ts';
import { rawClaim } from '../stages/answers.ts';
import { type OpenClaim, openFindings } from './earlier.ts';
import type { Audit } from './run.ts';

const FORMAT_VERSION = 1;

const entrySchema = rawClaim.pick({ file: true, line_start: true, line_end: true, cwe: true, severity: true }).extend({
  fingerprint: z.string().regex(/^[0-9a-f]{16}$/),
  standing: z.enum(['reported', 'undecided']),
  variant_of: z.string().optional(),
  anchor: anchorSchema,
});
const baselineSchema = z.object({ baseline_version: z.literal(FORMAT_VERSION), findings: z.array(entrySchema) });

/** One finding a line, in a fixed order, so that a change reads well in a diff. */
export function renderBaseline(audit: Audit): { text: string; count: number } {
  const lines = openFindings(audit)
    .filter(({ standing }) => standing !== 'unreachable')
    .map(({ claim, standing }) => `\n    ${JSON.stringify(entrySchema.parse({ ...claim, standing }))}`)
    .sort();
  const text = `{\n  "baseline_version": ${FORMAT_VERSION},\n  "findings": [${lines.join(',')}\n  ]\n}\n`;
  return { text, count: lines.length };
}

export function readBaseline(path: string): OpenClaim[] {
  const refuse = (problem: string): UsageError =>
    new UsageError(`--baseline ${path}: ${problem}. Write one with \`atari audit baseline --out FILE\`.`);
  const text = readUserFile(path, 'baseline');
  if (text === undefined) throw refuse('there is no such file');
  let content: unknown;
  try {
    content = JSON.parse(text);
  } catch (error) {
    throw refuse(`it is not JSON (${messageOf(error)})`);
  }
  if (z.object({ baseline_version: z.int().gt(FORMAT_VERSION) }).safeParse(content).success) {
    throw new UsageError(`--baseline ${path}: a newer atari wrote it. Upgrade atari.`);
  }
  const { data, error } = baselineSchema.safeParse(content);
  if (error) throw refuse(`it is not a baseline (${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message})`);
  return data.findings.map(({ standing, ...entry }) => ({
    standing,
    claim: {
      ...entry,
      finding_id: `f-${entry.fingerprint.slice(0, 10)}`,
      title: `${entry.cwe} in ${entry.file}`,
      description: `An earlier audit found a flaw of class ${entry.cwe} here. The baseline holds no more about it.`,
      evidence: '',
      confidence: 0.5,
      excerpt: null,
    },
  }));
}
