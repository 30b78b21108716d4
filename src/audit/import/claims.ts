// Turns a scanner's results into claims about the snapshot.
import { statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { UsageError } from '../../support/errors.ts';
import { oneLine } from '../../support/text.ts';
import { citedText, type Claim } from '../pipeline/stage-task.ts';
import type { EarlierClaim, Run } from '../runs/run.ts';
import type { Source } from '../source.ts';
import { type CitedClaim, toClaims } from '../stages/claims.ts';
import type { ScannerFile, ScannerResult } from './sarif.ts';

type Checkout = Pick<Run, 'repo' | 'subfolder'>;

/** Throws if most of a file's results do not fit the code. The few that do not are listed as unverified. */
export function importClaims(
  files: ScannerFile[],
  checkout: Checkout,
  source: Source,
  earlier: EarlierClaim[],
): Claim[] {
  return files.flatMap(({ path, results }, number) => {
    const cited = results.map((result) => cite(result, checkout, source));
    const claims = toClaims(cited, ['import', number], source, earlier).map((claim, at) => {
      if (cited[at]?.elsewhere) return { ...claim, miscited: undefined };
      return claim.miscited === undefined ? { ...claim, evidence: citedText(claim) } : claim;
    });
    const placed = claims.filter((_, at) => results[at]?.path !== '');
    const unfit = placed.filter(({ miscited }) => miscited !== undefined);
    if (unfit.length <= placed.length / 2) return claims;
    throw new UsageError(
      `--import ${path}: it is about other code than ${checkout.repo}, as ${unfit.length} of its ${placed.length} results do not fit. ` +
        `${oneLine(unfit[0]?.miscited ?? '', 300)} Run the scanner again on this checkout, from its top folder.`,
    );
  });
}

/** `elsewhere` marks a file of the checkout that the snapshot does not hold, such as an ignored one. */
function cite(result: ScannerResult, checkout: Checkout, source: Source): CitedClaim & { elsewhere?: boolean } {
  const { path, snippet, ...words } = result;
  const claim = { ...words, confidence: 0.5, evidence: snippet ?? '' };
  if (path === '') return { ...claim, file: '(no file)', unfit: 'The scanner named no file.' };
  const candidates = spellingsOf(path, checkout.subfolder);
  const file = candidates.find((one) => source.file(one) ?? isFile(join(checkout.repo, one)));
  if (file === undefined) return { ...claim, file: path, unfit: `There is no file ${JSON.stringify(path)}.` };
  if (source.file(file) === undefined) return { ...claim, file, unfit: 'It is not in the snapshot.', elsewhere: true };
  if (snippet !== undefined) return { ...claim, file };
  // A result about a whole file may point at a blank line, which cannot be quoted.
  const lines = source.lines(file);
  const filled = lines.findIndex((line, at) => at >= claim.line_start - 1 && line.trim() !== '');
  return { ...claim, file, line_end: Math.max(claim.line_end, filled + 1), evidence: lines[filled] ?? '' };
}

/** What a path may mean, relative to the audited folder. An absolute one may be from a checkout in another place. */
function spellingsOf(path: string, subfolder: string): string[] {
  const parts = posix.normalize(path).split('/');
  const endings = path.startsWith('/') ? parts.map((_, at) => parts.slice(at).join('/')).slice(1) : [parts.join('/')];
  return endings
    .filter((ending) => !ending.startsWith('../'))
    .flatMap((ending) => [ending, posix.relative(`/${subfolder}`, `/${ending}`)]);
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
