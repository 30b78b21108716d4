import { afterAll } from 'vitest';
import type { Project } from '../support/project.ts';
import { hasGitea, startGitea } from './gitea.ts';
import { startGitHub } from './github.ts';
import type { ForgeServer } from './server.ts';

/** Call at the top of a test file. Each server starts when it is first used, and serves the whole file. */
export function useForges() {
  const forges = [
    { name: 'GitHub (stand-in)', start: startGitHub, skip: false },
    { name: 'Gitea (needs gitea)', start: startGitea, skip: !hasGitea },
  ];
  return forges.map(({ name, start, skip }) => {
    let server: Promise<ForgeServer> | undefined;
    afterAll(async () => (await server)?.close());
    return { name, skip, host: async (project: Project) => (await (server ??= start())).host(project) };
  });
}
