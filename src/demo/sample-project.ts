import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { removeAll } from '../support/remove.ts';
import { packagePath } from '../support/package-files.ts';
import { type Environment, runProcess } from '../support/process.ts';
import { plainText } from '../support/text.ts';
import { type Script, startScriptedModel } from './scripted-model.ts';

export interface SampleProject {
  root: string;
  env: Environment;
  /** Runs the real program here. Progress goes to our stderr as it comes; data is returned. */
  atari(this: void, args: string[]): Promise<{ code: number; stdout: string }>;
  git(this: void, args: string[]): Promise<string>;
}

/**
 * Runs a demo in a temporary git project with a home folder of its own, logged in to a scripted model. Nothing of the
 * user's takes part, and nothing is left behind.
 */
export async function withSampleProject<T>(
  { name = 'sample', files, script }: { name?: string; files: Record<string, string>; script: Script },
  demo: (project: SampleProject) => Promise<T>,
): Promise<T> {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'atari-demo-')));
  const root = join(top, name);
  const model = await startScriptedModel(script);
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: join(top, 'home'),
    TMPDIR: tmpdir(),
    TZ: process.env.TZ,
    GIT_CONFIG_NOSYSTEM: '1',
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_AUTH_TOKEN: 'scripted-model-token',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    npm_config_update_notifier: 'false',
  };
  const git = async (args: string[]): Promise<string> => {
    const { code, stdout, stderr } = await runProcess('git', args, { cwd: root, env });
    if (code !== 0) throw new Error(`git ${args[0]} failed: ${stderr}`);
    return stdout.trimEnd();
  };
  const atari = async (args: string[]): Promise<{ code: number; stdout: string }> => {
    const child = spawn(process.execPath, [packagePath('bin/atari.js'), ...args], {
      cwd: root,
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const [stdout] = await Promise.all([readText(child.stdout), once(child, 'exit')]);
    return { code: child.exitCode ?? 1, stdout };
  };
  // Ctrl-C reaches the program too. It stops by itself, and then the project can be removed.
  const outlast = (): void => {};
  process.on('SIGINT', outlast);
  try {
    mkdirSync(env.HOME);
    for (const [file, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root, file)), { recursive: true });
      writeFileSync(join(root, file), content);
    }
    await git(['init', '-q', '-b', 'main']);
    await git(['config', 'user.name', 'atari demo']);
    await git(['config', 'user.email', 'demo@example.invalid']);
    await git(['add', '-A']);
    await git(['commit', '-q', '-m', 'Start the sample project']);
    return await demo({ root, env, atari, git });
  } finally {
    process.off('SIGINT', outlast);
    await model.close();
    await removeAll([top]);
  }
}

/** The demo's own commentary, between the program's lines. */
export function narrate(text: string): void {
  process.stderr.write(`\n${plainText(text)}\n`);
}
