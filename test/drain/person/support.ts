import { makeDrain } from '../../support/drain.ts';
import { hasBd, trackerOf, useBd, useBr } from '../../support/trackers.ts';

export const TRACKERS = ['builtin', 'br', 'bd'];

/** A drain with one bead, in the given kind of tracker. */
export async function makeDrainOn(
  backend: string,
  skip: (when: boolean) => void,
  setup: Parameters<typeof makeDrain>[0],
) {
  skip(backend === 'bd' && !hasBd);
  const made = await makeDrain({ ...setup, beads: [] });
  const { project } = made;
  if (backend === 'br') useBr(project);
  if (backend === 'bd') {
    project.git('clean', '-fdq', '.beads');
    useBd(project);
  }
  const tracker = await trackerOf(project, { actor: 'sam' });
  const id = await tracker.create({ title: 'Clean up the table', description: 'Drop the table.' });
  const inbox = async () => JSON.parse((await project.run(['inbox', '--json'])).stdout).items;
  return { ...made, tracker, id, inbox };
}
