import { expect, test } from 'vitest';
import { call } from '../../../src/demo/model-reply.ts';
import { bash, play, release } from '../../support/agents.ts';
import { makeDrain } from '../../support/drain.ts';
import { hasSandbox } from '../../support/needs.ts';

test.skipIf(!hasSandbox)(
  "a denial names the sandbox or the user's rule, whichever caused it (needs the sandbox)",
  async () => {
    const { project, drain } = await makeDrain({
      config: { sandbox: { enabled: true } },
      settings: { permissions: { deny: ['Bash(rm:*)'] } },
      script: (request) => {
        const tries = [bash('cat ~/.ssh/key'), call('Read', { file_path: '/proc/version' }), bash('rm README.md')];
        return play(request, ...tries, release('Denied.'));
      },
    });
    project.write({ [`${project.home}/.ssh/key`]: 'dummy-secret' });
    const { stderr } = await drain();
    expect(stderr).toContain('(cat ~/.ssh/key): the sandbox hides it; sandbox.allow_read');
    expect(stderr).toContain('(/proc/version): the sandbox hides /proc');
    expect(stderr).toContain('(rm README.md): remove the matching rule from permissions.deny');
  },
);
