import { existsSync } from 'node:fs';
import type { Check } from '../../landing/check.ts';
import { UsageError } from '../../support/errors.ts';
import { readPackageFile } from '../../support/package-files.ts';
import type { Environment } from '../../support/process.ts';
import { clip } from '../../support/text.ts';
import type { ConfidentialBeads } from '../../tracker/confidential-beads.ts';
import type { Bead } from '../../tracker/tracker.ts';
import { fingerprintOfBead } from './bead-ref.ts';
import { type Filing, Filings, showFiling } from './filing.ts';
import { Database } from '../store/database.ts';
import { dataFolder, storePath } from '../store/folder.ts';

const NOTES_IN_BRIEF = 5;

export interface FindingBeadsOptions {
  env: Environment;
  /** `ANTHROPIC_MODEL`. */
  forcedModel?: string;
}

/** The beads that `audit file` made, and the check of their fixes. The store is opened only when such a bead turns up. */
export function openFindingBeads({ env, forcedModel }: FindingBeadsOptions): {
  confidential: ConfidentialBeads;
  recheck: Check;
} {
  const folder = dataFolder(env);
  const path = storePath(folder);
  let opened: Filings | undefined;
  const lookUp = (bead: Bead): { filings: Filings; fingerprint: string; filing: Filing } => {
    const fingerprint = fingerprintOfBead(bead) ?? '';
    const filings = opened ?? (existsSync(path) ? new Filings(new Database(path)) : undefined);
    // After a failure the file may have been set aside, so it is opened anew.
    opened = undefined;
    const filing = filings?.get(fingerprint);
    opened = filings;
    if (filings && filing) return { filings, fingerprint, filing };
    throw new UsageError(
      `its finding is not in the audit store ${folder}; run \`atari audit run\` and \`atari audit file\` here, or set AUDIT_DATA_DIR`,
    );
  };
  const confidential: ConfidentialBeads = {
    includes: (bead) => fingerprintOfBead(bead) !== undefined,
    waitReason(bead) {
      try {
        lookUp(bead);
        return undefined;
      } catch (error) {
        if (error instanceof UsageError) return error.message;
        throw error;
      }
    },
    brief(bead) {
      const { filings, fingerprint, filing } = lookUp(bead);
      const notes = filings.notes(fingerprint).slice(-NOTES_IN_BRIEF);
      const data = {
        ...showFiling(filing),
        ...(notes.length > 0 && { notes_from_earlier_attempts: notes.map((note) => clip(note, 4000)) }),
      };
      return `${readPackageFile('src/audit/fixes/brief.md')}\n${JSON.stringify(data, null, 2)}`;
    },
    keep(bead, text) {
      const { filings, fingerprint } = lookUp(bead);
      filings.addNote(fingerprint, text);
    },
  };
  const recheck: Check = {
    name: 'recheck',
    applies: async ({ bead }) => confidential.includes(bead),
    async run(change, runSession) {
      return (await import('./recheck.ts')).recheck(change, runSession, {
        filing: lookUp(change.bead).filing,
        folder,
        forcedModel,
      });
    },
  };
  return { confidential, recheck };
}
