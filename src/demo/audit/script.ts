// The audit demo's model. Its judgements are fixed in advance, except that it looks for the fix in what it reads.
import type { StageAnswer, RawClaim, Reviewer, HuntTask } from '../../audit/stages/answers.ts';
import { call, type ModelReply } from '../model-reply.ts';
import type { ModelRequest } from '../model-request.ts';
import { answer, questionOf, read, roleOf } from './request.ts';
import { FILES_PATH, FIX_LINE, FIXES, REGRESSION_TEST, SAMPLE_FILES } from './sample.ts';

const SERVER = 'src/server.js';

type Shown = RawClaim & { finding_id: string };
interface Question {
  task?: HuntTask;
  finding?: Shown;
  findings?: Shown[];
}

const FINDINGS: Record<string, RawClaim[]> = {
  path_traversal: [
    finding(FILES_PATH, 7, 'CWE-22', 'Any file can be read through /download', 'readPublic does not confine `name`.'),
    finding(SERVER, 7, 'CWE-22', '/download passes its parameter on unchecked', '`name` goes straight to files.js.'),
  ],
  xss: [finding('src/page.js', 2, 'CWE-79', 'The page number is not escaped', '`number` is joined into HTML.')],
  sweep: [
    finding('src/archive.js', 4, 'CWE-78', 'A folder name reaches a shell', '`folder` is joined into a command.'),
  ],
};

export function sampleScript(request: ModelRequest): ModelReply {
  const role = roleOf(request);
  if (role === undefined) return fix(request);
  const question = questionOf<Question>(request);
  const toRead =
    question.task?.target_files ?? (question.finding ? [...new Set([question.finding.file, FILES_PATH])] : []);
  if (request.turn === 0 && toRead.length > 0) return read(toRead);
  return answer(
    ANSWERS[role](
      question,
      request.results.some(({ text }) => text.includes(FIX_LINE)),
    ),
  );
}

const ANSWERS: { [R in Reviewer]: (question: Question, fixed: boolean) => StageAnswer<R> } = {
  recon: () => ({
    subsystems: [{ name: 'server', path: 'src', purpose: 'Serves public files and a page, with no login.' }],
    entry_points: [{ kind: 'HTTP, no login', location: `${SERVER}:5` }],
    tasks: [task('path_traversal', [SERVER, FILES_PATH]), task('xss', ['src/page.js'])],
  }),
  hunt: ({ task: hunted }, fixed) => ({
    findings: fixed ? [] : (FINDINGS[hunted?.attack_class ?? 'sweep'] ?? []),
    gaps: [],
  }),
  validate: ({ finding: claim }, fixed) => {
    if (claim?.cwe === 'CWE-79') return { verdict: 'rejected', rationale: `${SERVER}:8 passes only a number.` };
    return claim?.cwe === 'CWE-22' && fixed
      ? { verdict: 'rejected', rationale: `${FILES_PATH}:8 now refuses any path outside the public folder.` }
      : { verdict: 'confirmed', rationale: 'Nothing checks the value before it is used.' };
  },
  gapfill: () => ({ tasks: [] }),
  dedupe: ({ findings = [] }) => ({
    groups: [
      { finding_ids: findings.map(({ finding_id: id }) => id), root_cause: `${FILES_PATH}:7 trusts its argument.` },
    ],
  }),
  trace: ({ finding: claim }) =>
    claim?.cwe === 'CWE-22'
      ? {
          reachable: true,
          rationale: 'Anyone can call /download, and chooses `name`.',
          call_chain: [
            { file: SERVER, line: 7, function: 'request handler' },
            { file: FILES_PATH, line: 7, function: 'readPublic' },
          ],
        }
      : { reachable: false, rationale: 'Nothing imports archive.js.', call_chain: [] },
  feedback: () => ({ tasks: [] }),
  report: ({ findings = [] }) => ({
    summary: 'Anyone can read any file that the server can. Fix this before the next release.',
    recommendations: findings.map(({ finding_id }) => ({
      finding_id,
      text: 'In readPublic, resolve the path first, and refuse it unless it lies inside the public folder.',
    })),
  }),
  recheck: (_question, fixed) =>
    fixed
      ? {
          verdict: 'fixed',
          rationale: 'The resolved path is confined.',
          citations: [{ file: FILES_PATH, line_start: 8, line_end: 8 }],
        }
      : {
          verdict: 'present',
          rationale: 'An absolute path holds no "..", and still leaves the public folder.',
          citations: [],
        },
};

/** The drain's agent. Each prompt is answered with the next fix. */
function fix({ prompts, step }: ModelRequest): ModelReply {
  const write = (file_path: string, content = ''): ModelReply => call('Write', { file_path, content });
  const replies = [
    read([FILES_PATH]),
    ...(prompts.length === 1 ? [write('test/files.test.js', REGRESSION_TEST)] : []),
    write(FILES_PATH, FIXES[prompts.length - 1]),
    call('mcp__atari__close_bead', { summary: 'Only public files are served. Covered by a test.' }),
  ];
  return replies[step] ?? { text: 'Done.' };
}

function finding(file: string, line: number, cwe: string, title: string, description: string): RawClaim {
  const evidence = SAMPLE_FILES[file]?.split('\n')[line - 1] ?? '';
  return {
    title,
    file,
    line_start: line,
    line_end: line,
    cwe,
    severity: 'high',
    description,
    evidence,
    confidence: 0.8,
  };
}

function task(bugClass: string, files: string[]): HuntTask {
  const texts = { scope_hint: 'Follow the parameters of a request.', rationale: 'Outside input may reach this code.' };
  return { attack_class: bugClass, target_files: files, priority: 1, ...texts };
}
