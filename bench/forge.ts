// What an idle drain asks of GitHub. The real command polls the stand-in fast, and its polls are scaled to an hour.
import { startGitHub } from '../test/forge/github.ts';
import { Project, until } from '../test/support/project.ts';
import type { Measure } from './measure.ts';

const PULL_REQUESTS = 20;
const POLLS = 30;
const POLLS_AN_HOUR = 720;

export default async function run(): Promise<Measure[]> {
  const rows: Measure[] = [];
  for (const issues of [1000, 10_000]) {
    const counted = await idleHour(issues);
    const name = `an idle hour with ${issues} issues and ${PULL_REQUESTS} pull requests`;
    const baseline = { name: 'the allowance', value: 600 };
    rows.push({ name: `counted requests in ${name}`, value: counted, unit: 'requests', baseline, atMost: 1 });
  }
  return rows;
}

async function idleHour(issues: number) {
  const github = await startGitHub();
  const project = new Project();
  try {
    const { repository, settings } = await github.host(project);
    const { add, label, git, items } = repository;
    for (let number = 1; number <= issues; number++)
      label(add('sam', { title: 'Work', body: '' }), 'sam', [
        'atari',
        number <= PULL_REQUESTS ? 'atari:working' : 'atari:deferred',
      ]);
    for (let number = 1; number <= PULL_REQUESTS; number++) {
      const branch = `atari/issue-${number}`;
      git('branch', branch, git('commit-tree', '-p', 'main', '-m', branch, 'main^{tree}'));
      add('bot', { title: 'Work', body: '', branch, draft: false });
    }
    for (const item of items) item.updated_at = '2026-01-01T00:00:00Z';
    project.useModel({ url: 'http://127.0.0.1:9' });
    const quick = { workqueue: { poll_interval: '100ms' }, sandbox: { enabled: false }, verify: { commands: [] } };
    project.configure({ ...quick, forge: settings, tracker: { backend: 'forge' }, landing: { mode: 'pr' } });
    project.start(['start']);
    const { requests } = github;
    const polled = (count: number) => until(() => requests.polls >= count, 600_000);
    await polled(10);
    const before = { ...requests };
    await polled(before.polls + POLLS);
    const scale = POLLS_AN_HOUR / (requests.polls - before.polls);
    return (requests.counted - before.counted) * scale;
  } finally {
    await project.remove();
    await github.close();
  }
}
