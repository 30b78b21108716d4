// A scripted reviewer for tests and benchmarks. To it, a flaw is a line that calls `unsafe(`.
import { answer, questionOf, read, roleOf } from '../../src/demo/audit/request.ts';
import type { ModelReply } from '../../src/demo/model-reply.ts';
import type { ModelRequest } from '../../src/demo/model-request.ts';

/** Gives a reply, or undefined for the usual one. */
export type Part = (question: any, request: ModelRequest) => ModelReply | undefined | Promise<ModelReply | undefined>;
export type Parts = Record<string, Part>;

export const task = (file: string, fields: object = {}) => ({
  attack_class: 'sql_injection',
  scope_hint: `Queries in ${file}`,
  target_files: [file],
  rationale: 'It builds queries.',
  priority: 2,
  ...fields,
});

export const finding = (file: string, line: number, evidence: string, fields: object = {}) => ({
  title: `Injection in ${file}`,
  file,
  line_start: line,
  line_end: line,
  cwe: 'CWE-89',
  severity: 'high',
  description: 'Outside input is joined into a query.',
  evidence,
  confidence: 0.8,
  ...fields,
});

export const plan = (tasks: object[]) => answer({ subsystems: [], entry_points: [], tasks });
export const found = (findings: object[], gaps: object[] = []) => answer({ findings, gaps });

/** The flaws in what the last reply read. */
function flawsRead(files: string[], { results }: ModelRequest) {
  return results.flatMap(({ text }, index) =>
    [...text.matchAll(/^ *(\d+)\t(.*unsafe\(.*)$/gm)].map(([, line, code]) =>
      finding(files[index]!, Number(line), code!),
    ),
  );
}

/** The numbered lines that a sweep's question carries. */
export function sweptLines({ prompts: [prompt = ''] }: ModelRequest) {
  let file = '';
  return prompt.split('\n').flatMap((text) => {
    const name = /^## (".*")/.exec(text)?.[1];
    if (name) file = JSON.parse(name);
    const [, line, code] = /^(\d+)\t(.*)$/s.exec(text) ?? [];
    return line ? [{ file, line: Number(line), code: code! }] : [];
  });
}

const flawsSwept = (request: ModelRequest) =>
  sweptLines(request).flatMap(({ file, line, code }) => (code.includes('unsafe(') ? finding(file, line, code) : []));

const USUAL: Record<string, (question: any, request: ModelRequest) => ModelReply> = {
  recon: ({ files }) =>
    plan(files.flatMap((entry: string) => /^(.*\.js) \(/.exec(entry)?.[1] ?? []).map((file: string) => task(file))),
  hunt: ({ sweep, task: { target_files: files = [] } = {} }, request) =>
    sweep ? found(flawsSwept(request)) : request.turn === 0 ? read(files) : found(flawsRead(files, request)),
  validate: ({ code_changed: changed }) =>
    answer(
      changed
        ? { verdict: 'rejected', rationale: 'It is gone.' }
        : { verdict: 'confirmed', rationale: 'Nothing escapes it.' },
    ),
  gapfill: () => answer({ tasks: [] }),
  dedupe: () => answer({ groups: [] }),
  trace: ({ finding: { file, line_start: line } }) =>
    answer({ reachable: true, rationale: 'A route calls it.', call_chain: [{ file, line, function: 'handler' }] }),
  feedback: () => answer({ tasks: [] }),
  report: ({ findings }) =>
    answer({
      summary: 'Bind parameters.',
      recommendations: findings.map(({ finding_id }: any) => ({ finding_id, text: 'Bind the parameter.' })),
    }),
};

/** `parts` is read at each request, so a test may change it between runs. `fixer` plays the drain's agent. */
export function reviewer(parts: Parts = {}) {
  return async (request: ModelRequest) => {
    const role = roleOf(request);
    const question = role && questionOf(request);
    return (await parts[role ?? 'fixer']?.(question, request)) ?? USUAL[role!]!(question, request);
  };
}

/** More than Recon's summary may hold, so that a later stage's request is as large as it gets. */
export const LONGEST_SUMMARY = {
  subsystems: Array.from({ length: 200 }, (_, index) => ({ name: `Part ${index}`, path: 'src', purpose: 'Routes' })),
  entry_points: Array.from({ length: 200 }, (_, index) => ({ kind: 'HTTP', location: `src/app.js:${index}` })),
};
