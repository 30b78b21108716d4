import { EXIT } from '../../support/errors.ts';
import { narrate, withSampleProject } from '../sample-project.ts';
import { SAMPLE_FILES, sampleScript } from './sample.ts';

/** Gives the exit code. */
export function runDrainDemo(): Promise<number> {
  return withSampleProject({ files: SAMPLE_FILES, script: sampleScript }, async ({ atari, git }) => {
    narrate(
      'The model in this demo is scripted, on loopback: nothing is sent anywhere, and the costs shown are not spent.\n' +
        'atari, Claude Code, git and the tests are real, in a temporary project.',
    );
    narrate(`$ atari queue\n${(await atari(['queue'])).stdout.trimEnd()}`);
    narrate(
      'The first draft of shop-3 has a rounding bug. Watch its gate fail and its session repair it.\n\n$ atari start --until-empty',
    );
    const { code } = await atari(['start', '--until-empty', '--no-tui']);
    if (code !== EXIT.done) return code;
    narrate(`$ git log\n${await git(['log', '--format=%h %s (%(trailers:key=Bead,separator=%x2C))', '-3'])}`);
    narrate('In your own project: `atari init`, `atari bead add "…"`, then `atari start`.');
    return EXIT.done;
  });
}
