// The findings that a project has accepted for now. The file is meant to be committed, so it holds no model text.
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { readAtCommit } from '../../git/snapshot-file.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { readUserFile } from '../../support/files.ts';
import { anchorSchema } from '../fingerprint.ts';
import { rawClaim } from '../stages/answers.ts';
import { decisionSchema } from '../triage/decision.ts';
import { type OpenClaim, openFindings } from './earlier.ts';
import type { Audit } from './run.ts';

const FORMAT_VERSION = 1;
const LARGEST_FILE_MB = 20;

export interface Baseline {
  path: string;
  findings: OpenClaim[];
}

const entrySchema = rawClaim.pick({ file: true, line_start: true, line_end: true, cwe: true, severity: true }).extend({
  fingerprint: z.string().regex(/^[0-9a-f]{16}$/),
  standing: z.enum(['reported', 'undecided']),
  variant_of: z.string().optional(),
  triage: decisionSchema.pick({ state: true, reason: true }).optional(),
  anchor: anchorSchema,
});
const baselineSchema = z.object({ baseline_version: z.literal(FORMAT_VERSION), findings: z.array(entrySchema) });

/** One finding a line, in a fixed order, so that a change reads well in a diff. */
export function renderBaseline(audit: Audit): { text: string; count: number } {
  const lines = openFindings(audit)
    .filter(({ standing }) => standing !== 'unreachable')
    .map(({ claim, standing, triage }) => `\n    ${JSON.stringify(entrySchema.parse({ ...claim, standing, triage }))}`)
    .sort();
  const text = `{\n  "baseline_version": ${FORMAT_VERSION},\n  "findings": [${lines.join(',')}\n  ]\n}\n`;
  return { text, count: lines.length };
}

export function readBaseline(path: string): OpenClaim[] {
  return parseBaseline(readUserFile(path, 'baseline', LARGEST_FILE_MB), path);
}

/** A change under review cannot accept its own finding, so a baseline that the checkout tracks is read at the merge base. */
export async function baselineBefore(
  { path, findings }: Baseline,
  { repo, mergeBase }: { repo: string; mergeBase: string },
  onNotice: (text: string) => void,
): Promise<OpenClaim[]> {
  const text = await readAtCommit(repo, mergeBase, path);
  if (text === 'untracked') return findings;
  const before = text === 'absent' ? [] : parseBaseline(text.content, `${path}, at the merge base`);
  if (!isDeepStrictEqual(before, findings)) {
    onNotice(`The change edits the baseline ${path}, which is taken as it is at the merge base.`);
  }
  return before;
}

function parseBaseline(text: string | undefined, path: string): OpenClaim[] {
  const refuse = (problem: string): UsageError =>
    new UsageError(`--baseline ${path}: ${problem}. Write one with \`atari audit baseline --out FILE\`.`);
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
  return data.findings.map(({ standing, triage, ...entry }) => ({
    standing,
    triage,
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
