// What every Check promises. The reader is a stand-in; the repository and the snapshot are real.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { recheck } from '../../src/audit/fixes/recheck.ts';
import { loadSettings } from '../../src/audit/stages/settings.ts';
import { Review } from '../../src/landing/review/review.ts';
import { makeProject } from '../support/fixtures.ts';

const citations = [{ file: 'a.js', line_start: 1, line_end: 1, quote: 'safe();' }];
const FILING = {
  finding: { title: 'Unsafe call' },
  folder: '',
  validate: loadSettings().stages.validate,
  scopeNotes: '',
};
const CHECKS = {
  review: {
    run: (change, runSession) => new Review({ mode: 'always', model: '' }, []).run(change, runSession),
    yes: { verdict: 'approve', reason: 'Sound.' },
    no: { verdict: 'changes', reason: 'Still broken.' },
  },
  recheck: {
    run: (change, runSession, folder) => recheck(change, runSession, { folder, filing: FILING }),
    yes: { verdict: 'fixed', rationale: 'Sound.', citations },
    no: { verdict: 'present', rationale: 'Still broken.', citations },
  },
};

describe.for(Object.keys(CHECKS))('the %s', (name) => {
  const { run, yes, no } = CHECKS[name];

  async function verdictAfter(end) {
    const project = makeProject({ files: { 'a.js': 'unsafe();\n' } });
    vi.stubEnv('XDG_STATE_HOME', project.home);
    onTestFinished(() => void vi.unstubAllEnvs());
    const base = project.git('rev-parse', 'HEAD');
    project.commit('Mend', { 'a.js': 'safe();\n' });
    project.write({ 'a.js': 'uncommitted();\n' });
    const change = {
      bead: { title: 'Mend it', comments: [] },
      repo: project.root,
      base,
      commit: project.git('rev-parse', 'HEAD'),
    };
    const runSession = async ({ place, session }, judge) => {
      expect(session.profile.kind).toBe('reader');
      expect(session.prompt).toContain('+safe();');
      expect(readFileSync(join(place.folder, 'a.js'), 'utf8')).toBe('safe();\n');
      expect((await judge({ type: 'answer', value: { verdict: 'whatever' } })).ok).toBe(false);
      return { end };
    };
    return run(change, runSession, project.home);
  }

  test('passes or rejects the committed change as its reader says', async () => {
    expect(await verdictAfter({ kind: 'finished', answer: yes })).toEqual({ kind: 'passed' });
    expect(await verdictAfter({ kind: 'finished', answer: no })).toEqual({
      kind: 'rejected',
      advice: expect.stringContaining('Still broken.'),
    });
  });

  test.for([
    { kind: 'finished', text: 'It looks good.' },
    { kind: 'refused', message: 'No.' },
    { kind: 'outage', outage: { cause: 'login', message: 'Log in.' } },
  ])('takes no verdict from a session that ended as $kind', async (end) => {
    expect(['undecided', 'unsure']).toContain((await verdictAfter(end)).kind);
  });

  test('is undecided when it was stopped', async () => {
    expect(await verdictAfter({ kind: 'cancelled' })).toEqual({ kind: 'undecided', end: { kind: 'cancelled' } });
  });
});
