import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { wrap } from '../../src/sandbox/confine.ts';
import { projectConfinement, readerConfinement } from '../../src/sandbox/policy.ts';
import { NO_SANDBOX } from '../remote/harness.ts';
import { makeDrain } from '../support/drain.ts';
import { makeProject } from '../support/fixtures.ts';
import { findProgram, hasSandbox } from '../support/needs.ts';

describe('the profile for macOS', () => {
  async function profileOf(confinement, proxy?) {
    const line = await wrap(confinement, proxy, 'darwin');
    const words = execFileSync('sh', ['-c', `printf '%s\\0' ${line}`], { encoding: 'utf8' }).split('\0');
    return words[words.indexOf('-p') + 1];
  }
  const workspace = () => {
    const { root, top } = makeProject({ git: false });
    const tree = join(top, 'tree');
    return { root, tree, confinement: projectConfinement(NO_SANDBOX, root, [tree]) };
  };

  test("lets a project's command check certificates, and use the sockets in its own folders only", async () => {
    const { root, tree, confinement } = workspace();
    const profile = await profileOf(confinement, { httpProxyPort: 4000, socksProxyPort: 4000 });
    expect(profile).toContain('(allow mach-lookup (global-name "com.apple.trustd.agent"))');
    expect(profile.match(/\(allow network-outbound \(remote unix-socket.*/g)).toEqual([expect.stringContaining(tree)]);
    expect(profile).toMatch(new RegExp(`\\(deny file-read\\*[^;]*${RegExp.escape(root)}"`));
  });

  test("bans no writes below atari's own folder", async () => {
    const before = process.cwd();
    const profile = await profileOf(workspace().confinement);
    expect(profile).not.toContain(`${before}/.vscode`);
    expect(process.cwd()).toBe(before);
  });

  test("gives a reader Apple's programs, and neither a port nor a socket", async () => {
    const { root, tree } = workspace();
    const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
    onTestFinished(() => platform.mockRestore());
    const profile = await profileOf(readerConfinement(root, tree));
    expect(profile).toContain('/System/Library');
    expect(profile).not.toMatch(/\(allow network|trustd/);
  });
});

test.each([
  [[], /^\/tmp\.\w{10}$/],
  [['-d', '-t', 'job'], /^\/job\.\w{10}$/],
  [['-dt', 'job'], /^\/job\.\w{10}$/],
])("the stand-in for Apple's mktemp keeps %j in TMPDIR", (args, name) => {
  const { env } = makeProject({ git: false });
  const script = join(import.meta.dirname, '../../src/sandbox/mktemp.sh');
  const made = execFileSync('sh', [script, ...args], { env, encoding: 'utf8' });
  expect(made.trim().replace(env.TMPDIR, '')).toMatch(name);
});

describe.skipIf(!hasSandbox)('where bubblewrap is restricted (needs bubblewrap and socat)', () => {
  async function drainWith(bwrap) {
    const { project, drain } = await makeDrain({ config: { sandbox: {} } });
    project.write({ [`${project.top}/bin/bwrap`]: `#!/bin/sh\n${bwrap}\n` });
    chmodSync(`${project.top}/bin/bwrap`, 0o755);
    project.env.PATH = `${project.top}/bin:${project.env.PATH}`;
    return drain();
  }

  test.each([
    ['loopback: Failed RTM_NEWADDR: Operation not permitted', 'AppArmor'],
    ['No permissions to create new namespace', 'seccomp=unconfined'],
  ])('"%s" is answered with its fix', async (message, fix) => {
    const result = await drainWith(`echo 'bwrap: ${message}' >&2; exit 1`);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(fix) });
  });

  test('a container that cannot mount /proc still lands work', async () => {
    const refuse = `case " $* " in *" --proc "*) echo "bwrap: Can't mount proc on /newroot/proc" >&2; exit 1; esac`;
    const { code, stderr } = await drainWith(`${refuse}\nexec ${findProgram('bwrap')} "$@"`);
    expect(code, stderr).toBe(0);
  });
});
