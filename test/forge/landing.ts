import { openForge } from '../../src/forge/open.ts';
import { openRemote } from '../../src/landing/pull-requests/open.ts';

/** For `makeLanding`: puts its project on a forge, and gives what a pull request lander needs. */
export function forgeOptions(host) {
  return async (project, repo, settings) => {
    const hosted = await host(project);
    const workqueue = { ...settings.workqueue, poll_interval: 0 };
    const config = { ...settings, workqueue, forge: { ...settings.forge, ...hosted.settings } };
    const forge = await openForge(project.root, config, project.env);
    const remote = await openRemote(forge, repo, config);
    return { hosted, config, forge, remote, repo: { ...repo, ref: remote.refOf('main') }, issueOf: () => undefined };
  };
}
