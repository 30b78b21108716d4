import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fileFindings } from '../../../src/audit/fixes/file.ts';
import { Filings } from '../../../src/audit/fixes/filing.ts';
import { openFindingBeads } from '../../../src/audit/fixes/finding-beads.ts';
import { loadSettings } from '../../../src/audit/stages/settings.ts';
import { Store } from '../../../src/audit/store/store.ts';
import { makeProject } from '../../support/fixtures.ts';
import type { Project } from '../../support/project.ts';
import { hasBd, trackerOf, useBd, useBr } from '../../support/trackers.ts';
import { finding } from '../reviewer.ts';

const reported = (fingerprint: string, severity: string, variants: object[] = []): any => ({
  ...finding('db.js', 1, 'unsafe(id)', { severity, fingerprint, variants, recommendation: null }),
  trace: { reachable: true, rationale: 'A route calls it.', call_chain: [] },
});

const TRACKERS: [string, boolean, (project: Project) => unknown][] = [
  ['the built-in tracker', true, (project) => project.setBeads([])],
  ['a stand-in for br', true, (project) => useBr(project)],
  ['bd (needs bd and its server)', hasBd, useBd],
];

for (const [name, available, setUp] of TRACKERS) {
  describe.skipIf(!available)(name, () => {
    test('gets one confidential bead for each finding, under one epic, also when it is closed or has a new lead', async () => {
      const project = makeProject();
      setUp(project);
      const folder = join(project.top, 'data');
      const places = { tracker: await trackerOf(project), filings: new Filings(new Store(folder).database) };
      const context = { folder: '', validate: loadSettings().stages.validate, scopeNotes: '' };
      const [worst, slight] = [reported('a'.repeat(16), 'critical'), reported('b'.repeat(16), 'low')];
      const [first, second] = await fileFindings([worst, slight], context, places);

      const backlog = await places.tracker.read();
      const ready = backlog.readiness(Date.now()).ready.toSorted((a, b) => a.priority - b.priority);
      const epic = [...backlog.beads.values()].find(({ type }) => type === 'epic')!;
      expect(ready).toMatchObject([
        { id: first!.id, priority: 0, parent: epic.id },
        { id: second!.id, priority: 3, parent: epic.id },
      ]);
      const { confidential } = openFindingBeads({ env: { AUDIT_DATA_DIR: folder } });
      expect([epic, ...ready].map((bead) => confidential.includes(bead))).toEqual([false, true, true]);
      expect(confidential.waitReason(ready[0]!)).toBeUndefined();

      await places.tracker.update(first!.id, { status: 'closed' });
      expect(await fileFindings([worst, reported('c'.repeat(16), 'low', [slight])], context, places)).toEqual([
        { ...first, state: 'closed' },
        { ...second, state: 'open' },
      ]);
      expect((await places.tracker.read()).beads.size).toBe(3);
    });
  });
}
