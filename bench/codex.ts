// How soon Codex gets its next bead, against a bare Codex's time to its first request.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { useCodex } from '../test/support/codex.ts';
import { type Project, until } from '../test/support/project.ts';
import { type Measure, median } from './measure.ts';
import { withDrain } from './support/drain.ts';

const SAMPLES = 7;
const callOf = (name: string, input: object) => ({ type: 'function_call', name, arguments: JSON.stringify(input) });
const REPLIES = [
  callOf('exec_command', { cmd: 'mktemp work-XXXXXX' }),
  callOf('close_bead', { summary: 'Did the work.' }),
  { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] },
];

/** One worker and no gates. A turn takes 200 ms, as no model is instant. */
export default function (): Promise<Measure[]> {
  return withDrain({ beads: Array.from({ length: 20 }, (_, n) => ({ id: `t-${n}` })) }, async (project) => {
    const requests: { receivedAt: number; answeredAt?: number }[] = [];
    const serve = async (incoming, response) => {
      const request: (typeof requests)[number] = { receivedAt: performance.now() };
      const { input }: any = await json(incoming);
      const id = `id_${requests.push(request)}`;
      const item = { ...REPLIES[input.filter(({ type }) => type === 'function_call').length], call_id: id };
      const usage = { input_tokens: 1000, output_tokens: 100, total_tokens: 1100 };
      const events = [
        { type: 'response.output_item.done', item },
        { type: 'response.completed', response: { id, usage } },
      ];
      await sleep(200);
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
      request.answeredAt = performance.now();
    };
    await using server = createServer((incoming, response) => void serve(incoming, response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    useCodex(project, `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`);

    const starts = [];
    for (let n = 0; n <= SAMPLES; n++) starts.push(await bareStart(project, requests));
    project.start(['start', '--agent', 'codex']);
    await until(() => requests.length > 3 * SAMPLES, 180_000);
    await project.run(['stop', '--force']);
    const gaps = Array.from(
      { length: SAMPLES },
      (_, n) => requests[3 * n + 3].receivedAt - requests[3 * n + 2].answeredAt,
    );
    const baseline = { name: 'bare', value: median(starts.slice(1)) };
    return [
      { name: "last reply to the next bead's first request", value: median(gaps), unit: 'ms', baseline, atMost: 1.3 },
    ];
  });
}

async function bareStart({ root, env }: Project, requests: { receivedAt: number }[]) {
  const startedAt = performance.now();
  const codex = spawn('codex', ['exec', 'Say hello.'], { cwd: root, env, stdio: 'ignore' });
  const exited = once(codex, 'exit');
  const { receivedAt } = await until(() => requests.pop());
  codex.kill('SIGKILL');
  await exited;
  return receivedAt - startedAt;
}
