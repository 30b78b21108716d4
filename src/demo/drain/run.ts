import { EXIT } from '../../support/errors.ts';
import { narrate, type SampleProject, withSampleProject } from '../sample-project.ts';
import type { Script } from '../scripted-model.ts';
import { ANSWER, SAMPLE_FILES, sampleBeadOf, sampleScript, SPECIFICATION } from './sample.ts';

/** Gives the exit code. */
export function runDrainDemo(): Promise<number> {
  const [asked, answered] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  // The second bead starts once the first has asked. It waits for the answer, so that the lines keep their order.
  const script: Script = async (request) => {
    if (sampleBeadOf(request)?.key === 'discount') {
      asked.resolve();
      await answered.promise;
    }
    return sampleScript(request);
  };
  return withSampleProject({ name: 'shop', files: SAMPLE_FILES, script }, async ({ atari }) => {
    narrate(
      'The model in this demo is scripted, on loopback: nothing is sent anywhere, and the costs shown are not spent.\n' +
        'atari, Claude Code, git and the tests are real, in a temporary project.',
    );
    narrate(`$ cat spec.md\n${SPECIFICATION}`);
    const planned = await show(atari, ['plan', 'spec.md', '--yes']);
    if (planned.code !== EXIT.done) return planned.code;
    narrate(
      'One agent has a question, and another makes a mistake that a gate catches.\n\n$ atari start --until-empty',
    );
    const drain = atari(['start', '--until-empty', '--no-tui']);
    if ((await Promise.race([asked.promise, drain])) === undefined) await answer(atari).finally(answered.resolve);
    const { code } = await drain;
    if (code !== EXIT.done) return code;
    const report = await show(atari, ['report']);
    narrate('In your own project: `atari init`, `atari plan FILE` or `atari bead add "…"`, then `atari start`.');
    return report.code;
  });
}

async function answer(atari: SampleProject['atari']): Promise<void> {
  const [id = ''] = (await show(atari, ['inbox'])).stdout.split(' ');
  await show(atari, ['tell', id, ANSWER]);
  process.stderr.write('\n');
}

async function show(atari: SampleProject['atari'], args: string[]): ReturnType<SampleProject['atari']> {
  narrate(`$ atari ${args.map((word) => (word.includes(' ') ? `"${word}"` : word)).join(' ')}`);
  const result = await atari(args);
  process.stderr.write(result.stdout);
  return result;
}
