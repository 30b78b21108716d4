import { realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { tryGit } from '../git/git.ts';
import { UsageError } from '../support/errors.ts';
import { readUserFile } from '../support/files.ts';
import { isWithin } from '../support/paths.ts';
import type { Environment } from '../support/process.ts';

export interface EnvFile {
  path?: string;
  values: Environment;
  ignored: string[];
}

/** Reads `names` from the `.env` in a folder, unless that file came with a checkout and so is not the user's own. */
export async function readEnvFile(folder: string, names: string[], untrustedFolder?: string): Promise<EnvFile> {
  const path = join(folder, '.env');
  // `.env` is also a common name for a Python environment's folder.
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return { values: {}, ignored: [] };
  const distrust = await whyUntrusted(folder, untrustedFolder);
  if (distrust !== undefined) return { values: {}, ignored: [`${path}: ${distrust}`] };
  const values: Environment = {};
  for (const [written, value] of Object.entries(parseEnv(readUserFile(path, 'file') ?? '') as Environment)) {
    // A line without `=` ends up in front of the next name.
    const name = written.trim().split(/\s+/).at(-1)?.toUpperCase() ?? '';
    if (!names.includes(name)) continue;
    if (name in values && values[name] !== value) throw new UsageError(`${path} sets ${name} twice. Keep one.`);
    values[name] = value;
  }
  return { path, values, ignored: [] };
}

async function whyUntrusted(folder: string, untrustedFolder: string | undefined): Promise<string | undefined> {
  if (untrustedFolder !== undefined && isWithin(realpathSync(folder), realpathSync(untrustedFolder))) {
    return 'it lies in the audited folder';
  }
  const { code, stdout, stderr } = await tryGit(folder, ['ls-files', '--', ':(icase).env']);
  if (code === 0) return stdout === '' ? undefined : 'git tracks it';
  return stderr.includes('not a git repository') ? undefined : 'git cannot tell whether it is tracked';
}
