// What an incremental audit saves, and how the program's own work grows with the checkout.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { roleOf } from '../src/demo/audit/request.ts';
import { plan, task } from '../test/audit/reviewer.ts';
import { withAudit } from './audit/support.ts';
import { type Measure, timed } from './measure.ts';

const CODE = 'export const add = (a, b) => a + b;\n'.repeat(100);
const PLANNING = 'planning the sweep, with --dry-run';
const nameOf = (index: number) => `src/part-${Math.floor(index / 100)}/file-${index}.js`;

function tree(count: number) {
  const content = (index: number) => `// ${index}\n${CODE}${index % 50 === 0 && index < 200 ? 'unsafe(input);\n' : ''}`;
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [nameOf(index), content(index)]));
}

/** Recon plans this many hunts of five files each. */
function planning(hunts: number) {
  const files = (hunt: number) => Array.from({ length: 5 }, (_, index) => nameOf(hunt * 5 + index));
  return {
    recon: () =>
      plan(Array.from({ length: hunts }, (_, hunt) => task(nameOf(hunt * 5), { target_files: files(hunt) }))),
  };
}

export default async function (): Promise<Measure[]> {
  const [small, large] = [await timeCommands(5000), await timeCommands(50_000)];
  const growth = Object.entries(large).map(([name, value]) => ({
    name: `${name}, 50,000 files`,
    value,
    unit: 'ms',
    baseline: { name: '5,000 files', value: small[name]! },
    atMost: name === PLANNING ? 12 : 10,
  }));
  return [...(await incremental()), ...growth];
}

function incremental() {
  return withAudit(tree(200), planning(40), async ({ project, model, audit }): Promise<Measure[]> => {
    const count = async () => {
      await audit('--incremental');
      const requests = model.requests.splice(0);
      return {
        all: requests.length,
        hunts: requests.filter((request) => request.turn === 0 && roleOf(request) === 'hunt').length,
      };
    };
    const [full, unchanged] = [await count(), await count()];
    project.commit('Change one file and add one', { [nameOf(7)]: CODE, 'src/new.js': CODE });
    const changed = await count();
    const baseline = (value: number) => ({ name: 'a full run', value });
    return [
      {
        name: 'incremental, nothing changed',
        value: unchanged.all,
        unit: 'requests',
        baseline: baseline(full.all),
        atMost: 0,
      },
      {
        name: 'incremental, 1 of 200 files changed and 1 added',
        value: changed.hunts,
        unit: 'hunts',
        baseline: baseline(full.hunts),
        atMost: 0.1,
      },
    ];
  });
}

function timeCommands(files: number) {
  return withAudit(
    tree(files),
    planning(1),
    async ({ project, audit, succeed, report }): Promise<Record<string, number>> => {
      const times = {
        [PLANNING]: await timed(() => succeed('audit', 'run', '--dry-run')),
        'an audit with one hunt': await timed(audit),
        'an incremental one': await timed(() => audit('--incremental')),
        'the JSON report': await timed(report),
        status: await timed(() => project.run(['audit', 'status'])),
      };
      const runs = join(project.home, '.local/state/atari/audit/runs');
      if (readdirSync(runs).some((id) => readdirSync(join(runs, id)).includes('snapshot')))
        throw new Error('A snapshot is left.');
      return times;
    },
  );
}
