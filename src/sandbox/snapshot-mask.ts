import { isEnvFile, parseVariables, trackedEnvFiles } from './secret-files.ts';
import { Secrets } from './secrets.ts';

/**
 * Gives what a file of `folder` is to hold in an audit's snapshot. Our own secrets are masked everywhere. Those of an
 * untracked env file are masked in that file alone, so that a folder under review cannot name its code a secret to hide
 * it. A committed secret stays, as it is a finding.
 */
export async function snapshotMask(folder: string): Promise<(path: string, content: Buffer) => Buffer> {
  const own = new Secrets(process.env);
  own.forget(own.words());
  const tracked = new Set(await trackedEnvFiles(folder));
  return (path, content) => {
    const text = content.toString();
    const isLive = isEnvFile(path) && !tracked.has(path);
    const secrets = isLive ? new Secrets(process.env, ...parseVariables(text)) : own;
    const masked = secrets.mask(text);
    return masked === text ? content : Buffer.from(masked);
  };
}
