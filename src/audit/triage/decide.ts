import { UsageError } from '../../support/errors.ts';
import { oneLine } from '../../support/text.ts';
import { treeHash, worstSeverity } from '../pipeline/findings.ts';
import type { Claim } from '../pipeline/stage-task.ts';
import { readEntries } from '../report/entries.ts';
import type { Audit, Run } from '../runs/run.ts';
import type { Store } from '../store/store.ts';
import type { TriageDecision } from './decision.ts';

/** A bead's title shows this much of a fingerprint. */
const SHORTEST_PREFIX = 8;

/** Records a decision on a finding and its variants, as the first of `runs` that knows it has them. Gives their fingerprints. */
export function decide(
  store: Store,
  runs: [Run, ...Run[]],
  written: string,
  { state, reason }: Pick<TriageDecision, 'state' | 'reason'>,
): string[] {
  const prefix = written.trim().toLowerCase();
  if (prefix.length < SHORTEST_PREFIX || !/^[0-9a-f]+$/.test(prefix)) {
    throw new UsageError(
      `${JSON.stringify(oneLine(written, 80))} is not a fingerprint. Give at least the first ${SHORTEST_PREFIX} of its 16 hexadecimal digits, from \`atari audit report\`.`,
    );
  }
  for (const run of runs) {
    const audit = store.load(run);
    const claims = claimsUnder(prefix, audit);
    if (claims.length === 0) continue;
    const common = { state, reason, at: new Date().toISOString(), tree: treeHash(audit.inputs) };
    store.saveDecisions(
      run.repo,
      claims.map((claim) => ({ ...common, claim })),
    );
    return [...new Set(claims.map(({ fingerprint }) => fingerprint))];
  }
  const searched = runs.length === 1 ? `the run ${runs[0].id}` : `the latest ${runs.length} runs`;
  throw new UsageError(
    `No finding has the fingerprint ${prefix} in ${searched} of ${runs[0].repo}. Copy one from \`atari audit report\`, or name its run with --run-id.`,
  );
}

function claimsUnder(prefix: string, audit: Audit): Claim[] {
  const listed = readEntries(audit).map(({ members }) =>
    members.map(({ claim }) => ({ ...claim, severity: worstSeverity(members) })),
  );
  const carried = [...audit.inputs.earlier, ...(audit.decisions ?? []).map(({ claim }) => claim)].map((one) => [one]);
  const isNamed = ({ fingerprint }: Claim): boolean => fingerprint.startsWith(prefix);
  const candidates = [...listed, ...carried].filter((claims) => claims.some(isNamed));
  const named = new Set(candidates.flatMap((claims) => claims.filter(isNamed).map(({ fingerprint }) => fingerprint)));
  if (named.size > 1) throw new UsageError(`${prefix} fits ${[...named].join(' and ')}. Give the whole fingerprint.`);
  return candidates[0] ?? [];
}
