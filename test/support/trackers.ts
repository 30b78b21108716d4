// Gives a project a tracker that br (a stand-in) or bd (the real one) owns.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { openTracker, type TrackerOptions } from '../../src/tracker/open.ts';
import { findProgram } from './needs.ts';
import { beadLine, type Project } from './project.ts';

/** The tests start no server: they use a bd whose server someone has started for them. */
export const hasBd = findProgram('bd') !== undefined && process.env.BEADS_DOLT_SERVER_PORT !== undefined;

export interface BrSwitches {
  /** Behave as versions from 2026 on: an envelope and labels in `list`, log lines, an export after every call. */
  later?: boolean;
  /** With `later`: the most rows that `list` gives, whatever is asked. */
  pageSize?: number;
  /** False leaves issues.jsonl stale. */
  flush?: boolean;
  faults?: {
    on: string;
    id?: string;
    effect: 'drop' | 'hang' | 'hang-after-write' | 'fail' | 'garbage';
    always?: boolean;
  }[];
}

/** `beads` are as for `Project.setBeads`. */
export function useBr(project: Project, beads: object[] = [], switches: BrSwitches = {}) {
  const control = join(project.top, 'br');
  const script = join(import.meta.dirname, 'br-stand-in.mjs');
  project.setBeads(beads);
  project.write({
    '.beads/beads.db': `[${beads.map(beadLine).join(',')}]`,
    '.beads/.gitignore': '*.db\n',
    [`${control}/switches.json`]: JSON.stringify(switches),
    [`${control}/bin/br`]: `#!/bin/sh\nexec '${process.execPath}' '${script}' '${control}' "$@"\n`,
  });
  chmodSync(`${control}/bin/br`, 0o755);
  project.env.PATH = `${control}/bin:${project.env.PATH}`;
  const log = () => project.lines(`${control}/calls.jsonl`);
  const issues = (): any[] => JSON.parse(readFileSync(project.path('.beads/beads.db'), 'utf8'));
  return {
    issues,
    issue: (id: string) => issues().find((issue) => issue.id === id),
    /** The subcommands that were called, in order. */
    calls: () => log().flatMap(({ command }) => command ?? []),
    forgetCalls: () => rmSync(`${control}/calls.jsonl`, { force: true }),
    /** The ids of hung calls and their children. */
    hung: (): number[] => log().flatMap(({ pid, child }) => (child ? [pid, child] : [])),
    /** Whether a call ended after another had begun. */
    overlapped: () => log().some((entry, index, all) => entry.ended && all[index - 1]?.pid !== entry.pid),
    /** Calls it as a person would. */
    run: (...args: string[]) => runIn(project, 'br', args),
  };
}

export function useBd(project: Project) {
  const port = process.env.BEADS_DOLT_SERVER_PORT ?? '';
  Object.assign(project.env, {
    PATH: `${dirname(findProgram('bd') ?? '')}:${project.env.PATH}`,
    BEADS_DOLT_SERVER_PORT: port,
    BEADS_DOLT_AUTO_START: '0',
    BD_DISABLE_METRICS: '1',
  });
  // The prefix also names the database, on a server that all tests share.
  const prefix = `t${randomBytes(4).toString('hex')}`;
  runIn(project, 'bd', ['init', '-p', prefix, '--server-port', port, '--skip-hooks', '--skip-agents']);
  return { prefix, run: (...args: string[]) => runIn(project, 'bd', args) };
}

export function trackerOf(project: Project, options: Partial<TrackerOptions> = {}) {
  return openTracker({ root: project.root, backend: 'auto', env: project.env, ...options });
}

function runIn({ root, env }: Project, program: string, args: string[]) {
  return execFileSync(program, args, { cwd: root, env, encoding: 'utf8', stdio: 'pipe' });
}
