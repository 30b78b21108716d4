// What tests ask of a forge. It has three users: sam owns the repository, bot is atari, and eve is an outsider.
import type { Project } from '../support/project.ts';

export type HostedProject = ReturnType<typeof restPeople> & {
  /** For `forge` in the config. */
  settings: object;
  /** Where sam's git pushes and fetches. */
  pushUrl: string;
  token: string;
  /** Variables that have atari use eve's token. */
  useOutsider(): Record<string, string>;
  /** From now on, main needs the check `ci` and one approval. */
  protect(): Promise<unknown>;
  review(who: string, number: number, approves: boolean, body: string): Promise<unknown>;
  merge(number: number, style: 'squash' | 'rebase'): Promise<unknown>;
};

export interface ForgeServer {
  /** Makes a public repository of the project, its remote `origin`, and gives it bot's token. */
  host(project: Project): Promise<HostedProject>;
  close(): Promise<void>;
}

/** What people do in the same way on both forges. */
export function restPeople(call: (who: string, method: string, path: string, body?: object) => Promise<any>) {
  return {
    call,
    file: async (who: string, title: string, body = '') => (await call(who, 'POST', '/issues', { title, body })).number,
    label: (number: number) => call('sam', 'POST', `/issues/${number}/labels`, { labels: ['atari'] }),
    comment: (who: string, number: number, body: string) => call(who, 'POST', `/issues/${number}/comments`, { body }),
    issue: (number: number) => call('sam', 'GET', `/issues/${number}`),
    /** Oldest first. */
    pulls: async () => (await call('sam', 'GET', '/pulls?state=all')).sort((a, b) => a.number - b.number),
    report: (commit: string, state: string, description = '') =>
      call('sam', 'POST', `/statuses/${commit}`, { context: 'ci', state, description }),
  };
}
