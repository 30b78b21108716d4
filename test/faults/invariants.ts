// What must hold of a drain, whatever struck it. It is read from git, the tracker and the model, not from atari's state.
import type { Project } from '../support/project.ts';
import { type Agent, SHARED_FILE } from './agent.ts';
import type { Night } from './night.ts';
import type { User } from './user.ts';

interface TrackedBead {
  id: string;
  status: string;
  assignee?: string;
  close_reason?: string;
}

export interface Scene {
  night: Night;
  agent: Agent;
  user: User;
  beads: () => TrackedBead[];
  /** The trees that the gate itself says it passed. */
  passedTrees: () => string[];
}

/** Gives true if beads may be open after an exit 0: the user stopped it, or git put an older tracker file in place. */
export function checkExit(scene: Scene, code: number | null, before: { beads: TrackedBead[]; struck: number }) {
  const { night } = scene;
  const { plan, project } = night;
  const upset = plan.tracked && night.suffered('user-stash', 'user-switch') && night.struck.length > before.struck;
  const beads = scene.beads();
  const open = beads.filter(({ status }) => status !== 'closed');
  const onMain = landedBeads(project);
  const unlanded = plan.beads.filter(({ id, habit }) => habit !== 'idles' && !onMain.includes(id));
  for (const { id } of unlanded)
    night.check(beads.find((bead) => bead.id === id)?.status !== 'closed', `${id} is closed and has not landed`);
  if (code === 0 && plan.untilEmpty && !before.beads.some(({ status }) => status === 'blocked')) {
    const left = upset ? unlanded : open;
    night.check(left.length === 0, `exit 0, and not done: ${left.map(({ id }) => id).join(' ')}`);
  }
  if (code === 5) night.check(open.length > 0, 'exit 5, and all is done');
  if (code === 2) checkPersonIsNeeded(night, 'exit 2');
  return (upset || !plan.untilEmpty) && open.length > 0;
}

/** Kills, overload and the user's own work are no reason to wake anybody. */
export function checkPersonIsNeeded(night: Night, reason: string) {
  const excused = night.suffered('full-project', 'full-home', 'tracker-hang', 'index-lock', 'ref-lock', 'api-error');
  night.check(excused, `it needs a person for no good reason: ${reason}`);
}

export function checkMorning(scene: Scene) {
  checkBeads(scene);
  checkTips(scene);
  checkAgentsWork(scene);
  checkUsersWork(scene);
}

function checkBeads({ night, beads }: Scene) {
  const { project, plan } = night;
  for (const { id, status, assignee } of beads()) {
    night.check(status === 'closed', `${id} is ${status}`);
    night.check(!assignee, `${id} is still assigned to ${assignee}`);
  }
  const onMain = landedBeads(project);
  for (const { id, habit, needs } of plan.beads) {
    const times = onMain.filter((each) => each === id).length;
    night.check(times === (habit === 'idles' ? 0 : 1), `${id} landed ${times} times`);
    const early = times > 0 && needs.some((other) => onMain.indexOf(other) > onMain.indexOf(id));
    night.check(!early, `${id} landed before its blocker`);
  }
  if (!night.suffered('kill-agent', 'api-error', 'full-home', 'full-project')) {
    const failed = project.lines('.atari/atari.log').filter(({ result }) => result === 'failed');
    for (const { bead_id: id, reason } of failed) night.check(false, `${id} is blamed for a fault: ${reason}`);
  }
  // Git cannot delete a branch that is locked, or with no room to write.
  if (!night.suffered('ref-lock', 'full-project')) {
    const branches = project.git('branch', '--list', 'atari/*');
    night.check(branches === '', `branches are left: ${branches}`);
  }
}

function checkTips({ night, passedTrees }: Scene) {
  const passed = passedTrees();
  for (const line of night.project.git('reflog', '--format=%T %h %s', 'refs/heads/main', '--').split('\n')) {
    const [tree = '', ...commit] = line.split(' ');
    night.check(/ Start|of the user$/.test(line) || passed.includes(tree), `main was at ${commit.join(' ')} ungated`);
  }
}

function checkAgentsWork({ night, agent }: Scene) {
  const { project, plan } = night;
  for (const [file, id] of agent.written) {
    night.check(contentAt(project, 'main', file) === file, `${file} is lost`);
    const trailer = project.git('log', '--format=%s: %(trailers:key=Bead,valueonly)', 'main', '--', file);
    night.check(trailer === '' || trailer.endsWith(`: ${id}`), `${file} came to main by "${trailer}"`);
  }
  const lines = contentAt(project, 'main', SHARED_FILE).split('\n');
  night.check(!lines.some((line) => /^[<=>]{7}/.test(line)), 'conflict markers landed');
  for (const { id } of plan.beads.filter(({ habit }) => habit === 'clashes'))
    night.check(lines.includes(id), `the line of ${id} is lost`);
}

function checkUsersWork({ night, user }: Scene) {
  const { project } = night;
  const subjects = project.git('log', '--branches', '--format=%s').split('\n');
  for (const subject of user.commits) night.check(subjects.includes(subject), `"${subject}" is lost`);
  const kept = [project.git('branch', '--format=%(objectname)'), project.git('stash', 'list', '--format=%H')];
  const commits = kept.join('\n').split('\n').filter(Boolean);
  for (const [line, file] of user.edits) {
    const places = [project.read(file), ...commits.map((commit) => contentAt(project, commit, file))];
    night.check(places.join('\n').includes(line), `"${line}" in ${file} is lost`);
  }
  const others = [':!.beads'];
  const changes = project.git('diff', '-U0', 'HEAD', '--', ...others).match(/^[+-](?![+-]{2} ).*/gm) ?? [];
  const untracked = project.git('ls-files', '-o', '--exclude-standard', '--', ...others);
  const foreign = [...changes.filter((change) => !user.edits.has(change.replace(/^\+/, ''))), untracked].join(' ');
  night.check(foreign === '', `the checkout has changes that are not the user's: ${foreign}`);
}

/** Oldest first. */
export function landedBeads(project: Project): string[] {
  return project.git('log', '--reverse', '--format=%B', 'refs/heads/main', '--').match(/(?<=^Bead: ).*/gm) ?? [];
}

function contentAt(project: Project, commit: string, file: string) {
  return project.git('ls-tree', commit, '--', file) === '' ? '' : project.git('show', `${commit}:${file}`);
}
