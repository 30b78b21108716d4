// Made-up reports for the tests and the benchmark of the formats.
import { type AuditReport, type ReportedFinding, SEVERITIES, STAGES } from '../../../../src/audit/report/report.ts';

export function makeFinding(fields: Partial<ReportedFinding> = {}): ReportedFinding {
  return {
    finding_id: 'f-1',
    fingerprint: '5d41402abc4b2a76',
    title: 'Order search builds SQL from the `sort` parameter',
    severity: 'critical',
    cwe: 'CWE-89',
    file: 'src/orders/search.js',
    line_start: 42,
    line_end: 43,
    description:
      'The `sort` query parameter is placed in the ORDER BY clause as it is. Any signed-in customer can append a subquery and read other tables, password hashes included.\n\nThe other parameters are bound, so only this one is affected.',
    evidence:
      'const sql = `SELECT * FROM orders WHERE customer_id = $1\n               ORDER BY ${query.sort} LIMIT 50`;',
    confidence: 0.9,
    excerpt: {
      first_line: 39,
      lines: [
        '',
        '// Lists the orders of one customer.',
        'export async function searchOrders(customer, query) {',
        '  const sql = `SELECT * FROM orders WHERE customer_id = $1',
        '               ORDER BY ${query.sort} LIMIT 50`;',
        '  const { rows } = await pool.query(sql, [customer.id]);',
        '  return rows.filter((row) => row.total > 0);',
        '}',
      ],
    },
    status: 'new',
    validation: {
      verdict: 'confirmed',
      rationale:
        'No middleware checks `sort`, and the route schema allows any string. The driver sends the text unchanged.',
    },
    trace: {
      reachable: true,
      rationale: 'GET /orders is open to every account, and passes its query on whole.',
      call_chain: [
        { file: 'src/server.js', line: 18, function: 'createApp' },
        { file: 'src/orders/routes.js', line: 11, function: 'listOrders' },
        { file: 'src/orders/search.js', line: 43, function: 'searchOrders' },
      ],
    },
    root_cause: null,
    variants: [],
    recommendation: 'Map `sort` to a fixed list of column names, and answer 400 to any other value.',
    ...fields,
  };
}

/** A complete run. Its totals follow from the lists that it is given. */
export function makeReport(fields: Partial<AuditReport> = {}): AuditReport {
  const { findings = [makeFinding()], unverified = [], dismissed = [] } = fields;
  const distinct = findings.length + unverified.length + dismissed.length;
  const counts = SEVERITIES.map((severity) => [severity, findings.filter((f) => f.severity === severity).length]);
  const costs = [0.84, 6.12, 2.4, 0.31, 0.08, 1.9, 0.22, 0.13];
  return {
    format_version: 1,
    run_id: 'run-7',
    tool_version: '0.1.0',
    started_at: '2026-03-04T09:30:00.000Z',
    ended_at: '2026-03-04T09:44:20.000Z',
    target: {
      repo_path: '/home/me/storefront',
      subfolder: '',
      commit: '9fceb02d0ae598e95dc970b74767f19372d61af8',
      dirty: false,
    },
    scope: { kind: 'full', incremental: false, sweep: true, paths: [], exclude: [] },
    state: 'finished',
    complete: true,
    incomplete_reasons: [],
    notices: [],
    cost_usd: 12,
    providers: [{ name: 'anthropic', host: 'api.anthropic.com', stages: [...STAGES] }],
    stages: STAGES.map((stage, index) => ({
      stage,
      model: ['recon', 'validate', 'trace'].includes(stage) ? 'claude-opus-4-7' : 'claude-sonnet-4-6',
      done: stage === 'hunt' ? 38 : 1,
      reused: 0,
      failed: 0,
      pending: 0,
      cost_usd: costs[index],
    })),
    summary: { total: findings.length, by_severity: Object.fromEntries(counts), text: null },
    funnel: {
      raw: distinct * 2,
      distinct,
      confirmed: findings.length,
      root_causes: findings.length,
      reported: findings.length,
    },
    findings,
    unverified,
    dismissed,
    comparison: null,
    coverage: makeCoverage(60),
    ...fields,
  };
}

const AREAS = ['orders', 'accounts', 'billing', 'catalog', 'admin', 'uploads', 'mail'];
const NAMES = ['search', 'routes', 'model', 'export', 'session', 'schema', 'cache', 'client', 'worker'];

function pathOf(index: number) {
  const round = Math.floor(index / 63);
  const top = round === 0 ? 'src' : `packages/part-${round % 37}/lib/v${Math.floor(round / 37)}`;
  return `${top}/${AREAS[index % 7]}/${NAMES[index % 9]}.js`;
}

/** A tree of `count` files: about a third unread, and some read in part. */
export function makeCoverage(count: number): AuditReport['coverage'] {
  const files = Array.from({ length: count }, (_, index) => {
    const noise = Math.imul(index + 1, 0x9e3779b1) >>> 8;
    const lines = 20 + (noise % 700);
    const share = index % 7 > 4 ? 0 : [1, 1, 1, 0.8, 0.5, 0.2][noise % 6];
    return { path: pathOf(index), lines, lines_read: Math.floor(lines * share) };
  }).sort((a, b) => (a.path < b.path ? -1 : 1));
  const files_read = files.filter((file) => file.lines_read > 0).length;
  const [lines_total, lines_read] = (['lines', 'lines_read'] as const).map((key) =>
    files.reduce((sum, file) => sum + file[key], 0),
  );
  const share = {
    lines_total,
    lines_read,
    percent_read: Math.floor((lines_read * 1000) / lines_total) / 10,
    min_percent: 0,
  };
  return {
    files_total: count,
    files_read,
    ...share,
    files,
    left_out: [],
    unreviewable: [],
    gaps: [],
    failed_tasks: [],
  };
}

const CLASSES = [
  ['CWE-89', 'Order search builds SQL from the `sort` parameter'],
  ['CWE-22', 'Invoice download joins a client path to the storage folder'],
  ['CWE-639', 'Any account can read the saved cards of another'],
  ['CWE-918', 'Image import fetches any address'],
  ['CWE-209', 'Stack traces reach the client'],
];

/** Findings of every severity, most severe first. Every third is persisting, and each has its own `marker-N-`. */
export function makeFindings(count: number) {
  return Array.from({ length: count }, (_, index) =>
    makeFinding({
      finding_id: `f-${index + 1}`,
      fingerprint: `marker-${index + 1}-${(Math.imul(index + 1, 0x9e3779b1) >>> 0).toString(16)}`,
      severity: SEVERITIES[Math.floor((index * 5) / count)],
      cwe: CLASSES[index % 5][0],
      title: CLASSES[index % 5][1],
      file: pathOf(index),
      status: index % 3 === 2 ? 'persisting' : 'new',
    }),
  );
}

/** An incomplete run in which every list and every optional text is filled. */
export function makeFullReport() {
  const [first, ...others] = makeFindings(5);
  const variant = { finding_id: 'f-9', fingerprint: 'b9719d911017c592', severity: 'high', cwe: 'CWE-89' } as const;
  const twin = {
    ...variant,
    title: 'Order export sorts the same way',
    file: 'src/orders/export.js',
    line_start: 7,
    line_end: 7,
  };
  const { recommendation: _, ...claim } = makeFinding({ severity: 'high' });
  const unchecked = { ...claim, trace: null, validation: null };
  const disproof = 'The target is compared with a fixed list of paths two lines earlier.';
  return makeReport({
    complete: false,
    incomplete_reasons: ['1 hunt was refused by the provider.', '1 check failed.'],
    notices: [
      { kind: 'bash_withheld', text: 'Agents had no Bash, because the sandbox does not work on this machine.' },
    ],
    summary: {
      ...makeReport({ findings: [first, ...others] }).summary,
      text: 'The serious findings share one habit: request values reach queries and paths unchecked. Fix the order search first.',
    },
    findings: [{ ...first, variants: [twin], root_cause: 'Both pass `sort` to one query builder.' }, ...others],
    unverified: [
      {
        ...unchecked,
        finding_id: 'f-6',
        title: 'Reset tokens never expire',
        cause: 'failed',
        reason: 'Validate gave no answer in 25 turns.',
      },
      {
        ...unchecked,
        finding_id: 'f-7',
        title: 'Webhook signature is not checked',
        excerpt: null,
        cause: 'citation',
        reason: 'The quote is not in the file.',
      },
    ],
    dismissed: [
      {
        ...unchecked,
        finding_id: 'f-8',
        title: 'Open redirect after login',
        severity: 'medium',
        cwe: 'CWE-601',
        validation: { verdict: 'rejected', rationale: disproof },
        cause: 'rejected',
        reason: disproof,
      },
    ],
    comparison: {
      against: { kind: 'run', run_id: 'run-6' },
      new: 4,
      persisting: 1,
      resolved: [{ ...twin, title: 'Coupon lookup builds SQL', reason: 'The code is now a bound parameter.' }],
      disputed: [],
      unknown: [{ ...twin, title: 'Mail template runs input', reason: 'Its check failed.' }],
    },
    coverage: {
      ...makeCoverage(60),
      left_out: [{ path: 'assets/logo.png', reason: 'binary' }],
      gaps: [{ area: 'Mail templates', reason: 'No pass was left to take it up.' }],
      failed_tasks: [
        {
          stage: 'hunt',
          task_id: 't-3',
          subject: 'Deserialization in src/uploads',
          refused: true,
          reason: 'The request was declined.',
        },
      ],
    },
  });
}

const OWN_FIELDS = /^(severity|cwe|status|cause|kind|stage|state|verdict|commit|started_at|ended_at)$/;

/** The full report with `text` added to every string that a model, a repository or a user can choose. */
export function makeReportWith(text: string): AuditReport {
  return JSON.parse(JSON.stringify(makeFullReport()), (key, value) =>
    typeof value === 'string' && !OWN_FIELDS.test(key) && value !== 'binary' ? `${text}${value}${text}` : value,
  );
}

export const HOSTILE = [
  '```',
  '</script></style></pre></details><script>document.title = "ran"</script>',
  '"><img src="http://127.0.0.1:9/pixel.png" onerror="document.title = \'ran\'">',
  '![pixel](http://127.0.0.1:9/pixel.png) [link](javascript:alert(1)) www.example.invalid @someone',
  '',
  '# Heading',
  '| a | b |',
  '|---|---|',
  '\u001b[2J\u001b]0;title\u0007\u009b31m\u202e',
  '````',
].join('\n');

// oxlint-disable-next-line no-control-regex
export const RAW_CONTROL = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/;
