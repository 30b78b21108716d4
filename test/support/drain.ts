import type { Script } from '../../src/demo/scripted-model.ts';
import { beadOf, diligent } from './agents.ts';
import { makeProject, useScript } from './fixtures.ts';
import { type Project, until } from './project.ts';

interface DrainSetup {
  beads?: object[];
  /** Laid over: a gate that passes, no sandbox, and one attempt for each bead. */
  config?: Record<string, any>;
  script?: Script;
  files?: Record<string, string>;
  name?: string;
  /** The user's own Claude settings. By default they allow Bash. */
  settings?: object;
}

/** A project with a backlog and a scripted model, ready for `atari start`. */
export async function makeDrain({
  beads = [{ id: 'a-1' }],
  config = {},
  script = diligent,
  files,
  name,
  settings,
}: DrainSetup = {}) {
  const project = makeProject({ files, name });
  project.setBeads(beads);
  const verify = { commands: ['true'], ...config.verify };
  project.configure({ sandbox: { enabled: false }, backoff: { max_failures: 1 }, ...config, verify });
  project.write({
    [`${project.home}/.claude/settings.json`]: JSON.stringify(settings ?? { permissions: { allow: ['Bash'] } }),
  });
  const model = await useScript(project, script);
  const events = (type?: string) =>
    project.lines('.atari/atari.log').filter((event) => type === undefined || event.type === type);
  return {
    project,
    model,
    events,
    drain: (...args: string[]) => project.run(['start', '--until-empty', ...args]),
    /** Waits for an event of this type that has these fields. */
    event: (type: string, fields: object = {}) =>
      until(() => events(type).find((event) => Object.entries(fields).every(([key, value]) => event[key] === value))),
    status: async () => JSON.parse((await project.run(['status', '--json'])).stdout),
    /** The beads in the order in which the model first heard of them. */
    worked: () => [...new Set(model.requests.map(beadOf))],
    comments: (id: string) => (project.bead(id).comments ?? []).map(({ text }) => text).join('\n'),
  };
}

/** The ids in the `Bead:` trailers on a branch, oldest first. */
export function landed(project: Project, branch = 'main') {
  return project
    .git('log', '--reverse', '--format=%(trailers:key=Bead,valueonly)', branch, '--')
    .split('\n')
    .filter(Boolean);
}
