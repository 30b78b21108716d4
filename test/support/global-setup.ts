import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { ATARI } from './project.ts';

/** Bundles the program once, so that the first tests do not all do it. */
export default function setup() {
  execFileSync(process.execPath, [ATARI, 'version'], { env: { HOME: tmpdir() } });
}
