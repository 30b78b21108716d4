import { isFinished, type Tracker } from '../../tracker/tracker.ts';
import { rank } from '../pipeline/findings.ts';
import type { ReportedFinding } from '../report/report.ts';
import { fingerprintOfBead, refOf } from './bead-ref.ts';
import { type Filing, type Filings, filingSchema } from './filing.ts';

const EPIC_TITLE = 'Audit findings';
const LABEL = 'audit';

export interface Filed {
  id: string;
  fingerprint: string;
  state: 'created' | 'open' | 'closed';
}

/**
 * Makes one bead for each finding that has none. The tracker, not the store, says which have one, so a second machine
 * adds nothing either, and gains the filings that let it work those beads.
 */
export async function fileFindings(
  findings: ReportedFinding[],
  context: Omit<Filing, 'finding'>,
  { filings, tracker }: { filings: Filings; tracker: Tracker },
): Promise<Filed[]> {
  const beads = [...(await tracker.read()).beads.values()];
  const beadOf = new Map(beads.map((bead) => [fingerprintOfBead(bead), bead]));
  let epic = beads.find((bead) => bead.type === 'epic' && bead.title === EPIC_TITLE && !isFinished(bead))?.id;
  const filed: Filed[] = [];
  for (const finding of findings) {
    const { fingerprint } = [finding, ...finding.variants].find((one) => beadOf.has(one.fingerprint)) ?? finding;
    // The filing comes first: a bead without one would wait.
    filings.save(fingerprint, filingSchema.parse({ finding, ...context }));
    const bead = beadOf.get(fingerprint);
    if (bead !== undefined) {
      filed.push({ id: bead.id, fingerprint, state: isFinished(bead) ? 'closed' : 'open' });
      continue;
    }
    const priority = rank(finding.severity);
    // The most severe finding comes first, and the drain ranks an epic's beads by the epic.
    epic ??= await tracker.create({ title: EPIC_TITLE, type: 'epic', priority, labels: [LABEL] });
    const id = await tracker.create({
      title: `Audit finding ${fingerprint.slice(0, 8)}`,
      description: `Fingerprint: ${fingerprint}\n\nThe details are in the audit store of the machine that filed this bead.`,
      type: 'bug',
      priority,
      labels: [LABEL],
      parent: epic,
      externalRef: refOf(fingerprint),
    });
    filed.push({ id, fingerprint, state: 'created' });
  }
  return filed;
}
