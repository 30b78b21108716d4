// What a checkout says about files outside its commits, in a form that can travel to a worker.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { commonGitFolder, readGitConfig } from './filters.ts';
import { git } from './git.ts';

export interface FileRules {
  autocrlf: string;
  eol: string;
  attributes: string;
  exclude: string;
}

export async function readFileRules(repo: string): Promise<FileRules> {
  const [gitFolder, config] = await Promise.all([
    commonGitFolder(repo),
    readGitConfig(repo, '^core\\.(autocrlf|eol)$'),
  ]);
  return {
    autocrlf: config.get('core.autocrlf') ?? 'false',
    eol: config.get('core.eol') ?? 'native',
    attributes: readInfoFile(gitFolder, 'attributes'),
    exclude: readInfoFile(gitFolder, 'exclude'),
  };
}

/** For a repository of our own. */
export async function applyFileRules(repo: string, rules: FileRules): Promise<void> {
  for (const key of ['autocrlf', 'eol'] as const) await git(repo, ['config', '--', `core.${key}`, rules[key]]);
  mkdirSync(join(repo, '.git/info'), { recursive: true });
  for (const name of ['attributes', 'exclude'] as const) writeFileSync(join(repo, '.git/info', name), rules[name]);
}

export function readInfoFile(gitFolder: string, name: string): string {
  const path = join(gitFolder, 'info', name);
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}
