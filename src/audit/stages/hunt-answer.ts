// A hunter's findings stand or fall one by one, and a repair adds to what it has said before.
import { clip } from '../../support/text.ts';
import { cweFamily } from '../fingerprint.ts';
import type { Claim, StageTaskOf } from '../pipeline/stage-task.ts';
import type { EarlierClaim } from '../runs/run.ts';
import type { Source } from '../source.ts';
import { type Gap, rawClaim, type StageAnswer } from './answers.ts';
import { type CitedClaim, toClaims } from './claims.ts';
import type { UnfitEntry } from './mend.ts';

type HuntResult = NonNullable<StageTaskOf<'hunt'>['result']>;

/** These stand in for what a finding lacks, so that it can be listed as unverified. Its quote may supply its lines. */
const STAND_INS = {
  file: '(no file)',
  line_start: 1,
  line_end: 1,
  title: 'A finding without a title',
  description: 'The hunter gave no description.',
  severity: 'high',
  confidence: 0.5,
};

const HOW_TO_REPAIR = 'Keep each title as it is. If a finding turns out not to exist, put its title in `withdrawn`.';

export function reviewHunt(
  answer: StageAnswer<'hunt'> & { unfit: UnfitEntry[] },
  task: StageTaskOf<'hunt'>,
  { source, earlier, isRepair }: { source: Source; earlier: EarlierClaim[]; isRepair: boolean },
): { problems: string[]; result: HuntResult } {
  const before = task.result ?? { claims: [], gaps: [] };
  const kept = before.claims.filter(({ miscited }) => miscited === undefined);
  const cited = [...answer.findings, ...answer.unfit.filter(({ list }) => list === 'findings').map(salvage)];
  // A repeat of a kept finding adds nothing, even if it is miscited this time.
  const added = toClaims(cited, [task.id, task.attempt, isRepair], source, earlier).filter(
    (claim) => !kept.some((old) => isRepeat(claim, old)),
  );
  const omitted = withoutCorrected(
    before.claims.filter(({ miscited }) => miscited !== undefined),
    added,
    kept,
  );
  // A new session is asked to leave out what it cannot find. In a repair, silence may be mere forgetting.
  const isWithdrawn = ({ title }: Claim): boolean =>
    (!isRepair && added.length === 0) || (answer.withdrawn?.includes(title) ?? false);
  const dropped = omitted.filter(({ title }) => !kept.some((claim) => claim.title === title));
  const gaps = [...before.gaps, ...answer.gaps, ...dropped.map(gapAt)];
  const problems = added.flatMap(({ title, miscited }) =>
    miscited ? `${JSON.stringify(clip(title, 200))}: ${miscited}` : [],
  );
  return {
    problems: problems.length > 0 ? [...problems, HOW_TO_REPAIR] : [],
    result: {
      claims: [...kept, ...added, ...omitted.filter((claim) => !isWithdrawn(claim))],
      gaps: [...new Map(gaps.map((gap) => [JSON.stringify(gap), gap])).values()],
    },
  };
}

function salvage({ fields, problems }: UnfitEntry): CitedClaim {
  const sound = Object.entries(fields).filter(([name]) => !(name in problems));
  const { line_start: _start, line_end: _end, ...others } = problems;
  const unfit = Object.values(others).join(' ') || undefined;
  return { ...rawClaim.parse({ ...STAND_INS, ...Object.fromEntries(sound) }), unfit };
}

function isRepeat(claim: Claim, old: Claim): boolean {
  if (claim.title !== old.title) return false;
  return claim.miscited === undefined
    ? claim.fingerprint === old.fingerprint
    : claim.evidence === old.evidence && claim.file === old.file && claim.line_start === old.line_start;
}

/** Each new claim corrects at most one miscited one: the most alike. */
function withoutCorrected(miscited: Claim[], added: Claim[], kept: Claim[]): Claim[] {
  const likeness = (claim: Claim, old: Claim): number => {
    const sameTexts = (['title', 'description', 'evidence'] as const).filter((name) => claim[name] === old[name]);
    const sameSubject = claim.file === old.file && cweFamily(claim.cwe) === cweFamily(old.cwe);
    const rewordsKept = kept.some(({ fingerprint }) => fingerprint === claim.fingerprint);
    return sameTexts.length * 2 + Number(sameSubject && !rewordsKept);
  };
  const pairs = added.flatMap((claim) => miscited.map((old) => ({ claim, old, score: likeness(claim, old) })));
  const paired = new Set<Claim>();
  for (const { claim, old, score } of pairs.sort((a, b) => b.score - a.score)) {
    if (score > 0 && !paired.has(claim) && !paired.has(old)) paired.add(claim).add(old);
  }
  return miscited.filter((old) => !paired.has(old));
}

/** A finding that was dropped instead of corrected may still be real, so its place deserves another look. */
function gapAt({ file, title }: Claim): Gap {
  return { area: file, reason: `A hunter dropped a finding after a wrong citation: ${title}` };
}
