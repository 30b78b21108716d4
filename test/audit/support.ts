import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import type { AuditReport } from '../../src/audit/report/report.ts';
import { Source } from '../../src/audit/source.ts';
import { questionOf, roleOf } from '../../src/demo/audit/request.ts';
import { takeSnapshot } from '../../src/git/snapshot.ts';
import { makeProject, useScript } from '../support/fixtures.ts';
import { type Parts, reviewer } from './reviewer.ts';

export const FLAWED = 'export const find = (id) =>\n  unsafe("SELECT * FROM users WHERE id = " + id);\n';
export const CLEAN = 'export const add = (a, b) => a + b;\n';

interface AuditSetup {
  files?: Record<string, string>;
  parts?: Parts;
  /** The stages file. Both loops are off unless it says otherwise. */
  stages?: object;
  git?: boolean;
  sandbox?: boolean;
  /** Off unless asked for, so that a test's hunts are the ones that its Recon plans. */
  sweep?: boolean;
}

/** A project and a scripted reviewer, ready for `atari audit`. */
export async function makeAudit({
  files = { 'db.js': FLAWED },
  parts = {},
  stages,
  git,
  sandbox,
  sweep,
}: AuditSetup = {}) {
  const project = makeProject({ files, git });
  const model = await useScript(project, reviewer(parts));
  const stagesFile = join(project.top, 'stages.yaml');
  const data = join(project.home, '.local/state/atari/audit');
  project.write({ [stagesFile]: stringify({ loops: { gapfill_iterations: 0, feedback_iterations: 0 }, ...stages }) });
  if (!sandbox) project.env.ATARI_SANDBOX_ENABLED = 'false';
  const start = (...args: string[]) =>
    project.start(['audit', 'run', '--config', stagesFile, ...(sweep ? [] : ['--no-sweep']), ...args]);
  const json = async (...args: string[]) => JSON.parse((await project.run(['audit', ...args])).stdout);
  const sessions = (role: string) => model.requests.filter((request) => request.turn === 0 && roleOf(request) === role);
  return {
    project,
    model,
    parts,
    data,
    start,
    audit: (...args: string[]) => start(...args).done,
    report: (...args: string[]): Promise<AuditReport> => json('report', '--format', 'json', ...args),
    status: () => json('status', '--json'),
    /** The first request of each session of a stage. */
    sessions,
    questions: (role: string): any[] => sessions(role).map((request) => questionOf(request)),
    /** The stage of each session since the last call. */
    takeRoles: () =>
      model.requests
        .splice(0)
        .flatMap((request) => (request.turn === 0 ? roleOf(request) : []))
        .sort(),
  };
}

export function numbered(count: number, content = CLEAN) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index + 1}.js`, content]));
}

export function makeSource(files: Record<string, string>) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'atari-source-')));
  onTestFinished(() => rmSync(top, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(top, 'tree', name)), { recursive: true });
    writeFileSync(join(top, 'tree', name), content);
  }
  const folder = join(top, 'snapshot');
  return new Source(folder, takeSnapshot(join(top, 'tree'), Object.keys(files), folder).files);
}
