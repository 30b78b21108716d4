import { join } from 'node:path';
import { fileFindings } from '../../audit/fixes/file.ts';
import { Filings } from '../../audit/fixes/filing.ts';
import { buildReport } from '../../audit/report/build.ts';
import { loadConfig } from '../../config/load.ts';
import { UsageError } from '../../support/errors.ts';
import { tryFileLock } from '../../support/file-lock.ts';
import { countOf } from '../../support/text.ts';
import { openProjectTracker } from '../../tracker/open.ts';
import { note, print } from '../output.ts';
import { chooseRun, realFolder, type RunChoice } from '../../audit/runs/choose.ts';

const STATES = {
  created: 'filed',
  open: 'filed before',
  closed: 'closed, though this run reports it; reopen it if it is not fixed',
};

/** Files into the audited project's own tracker, which its own config chooses, as it does for `atari start`. */
export async function file(choice: RunChoice): Promise<void> {
  const { store, run } = chooseRun(choice, note);
  const { findings, complete } = buildReport(store.load(run));
  if (!complete) note(`The run ${run.id} is incomplete, so it may lack findings.`);
  if (findings.length === 0) return print(`The run ${run.id} has no findings to file.`);
  const lock = tryFileLock(join(store.folder, 'file.lock'));
  if (lock === undefined) throw new UsageError('Another `atari audit file` is at work. Wait for it.');
  const project = loadConfig({ cwd: realFolder(run.repo), env: process.env });
  const tracker = await openProjectTracker(project, { create: true });
  const context = {
    folder: run.subfolder,
    validate: run.settings.stages.validate,
    scopeNotes: run.scopeNotes,
  };
  const filed = await fileFindings(findings, context, { filings: new Filings(store.database), tracker });
  lock.release();
  for (const { id, fingerprint, state } of filed) print(`${id}  ${fingerprint}  ${STATES[state]}`);
  const created = filed.filter(({ state }) => state === 'created').length;
  note(
    `Filed ${countOf(created, 'new bead')} in ${tracker.place}.${created > 0 ? ' Fix them with `atari start`.' : ''}`,
  );
}
