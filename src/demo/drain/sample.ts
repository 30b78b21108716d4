// The drain demo's project, specification and script.
import { call, type ModelReply } from '../model-reply.ts';
import type { ModelRequest } from '../model-request.ts';

interface SampleBead {
  key: string;
  title: string;
  description: string;
  acceptance_criteria: string;
  priority?: number;
  blockers?: string[];
  /** What its agent asks before it writes anything. */
  question?: string;
  /** The files that the scripted agent writes: first in its session, then in each repair. */
  drafts: Record<string, string>[];
}

export const SPECIFICATION = 'Add a checkout: add up a cart, apply a percentage discount, and print a receipt.';
export const ANSWER = 'An empty cart costs 0.';

const test = (
  module: string,
  name: string,
  expression: string,
  expected: string,
): string => `import assert from 'node:assert/strict';
import test from 'node:test';
import { ${name} } from '../src/${module}.js';

test('${name}', () => assert.equal(${expression}, ${expected}));
`;

const BEADS: SampleBead[] = [
  {
    key: 'total',
    title: 'Add up the items in a cart',
    description: 'Prices are in cents. Each item has a price and a quantity.',
    acceptance_criteria: 'Three items of 250 cost 750.',
    priority: 1,
    question: 'Is an empty cart an error, or does it cost 0?',
    drafts: [
      {
        'src/total.js':
          'export const total = (items) => items.reduce((sum, item) => sum + item.price * item.quantity, 0);\n',
        'test/total.test.js': test('total', 'total', 'total([{ price: 250, quantity: 3 }])', '750'),
      },
    ],
  },
  {
    key: 'discount',
    title: 'Apply a percentage discount',
    description: 'The result is a whole number of cents.',
    acceptance_criteria: '10% off 999 is 899.',
    drafts: [
      {
        'src/discount.js': 'export const discount = (cents, percent) => cents * (1 - percent / 100);\n',
        'test/discount.test.js': test('discount', 'discount', 'discount(999, 10)', '899'),
      },
      { 'src/discount.js': 'export const discount = (cents, percent) => Math.round(cents * (1 - percent / 100));\n' },
    ],
  },
  {
    key: 'receipt',
    title: 'Print a receipt',
    description: 'Show the total after the discount, in dollars.',
    acceptance_criteria: 'Two items of 500 at 10% off read "Total: $9.00".',
    blockers: ['total', 'discount'],
    drafts: [
      {
        'src/receipt.js': `import { discount } from './discount.js';
import { total } from './total.js';

export const receipt = (items, percent) => \`Total: $\${(discount(total(items), percent) / 100).toFixed(2)}\`;
`,
        'test/receipt.test.js': test(
          'receipt',
          'receipt',
          'receipt([{ price: 500, quantity: 2 }], 10)',
          "'Total: $9.00'",
        ),
      },
    ],
  },
];

export const SAMPLE_FILES: Record<string, string> = {
  'package.json': '{ "name": "shop", "private": true, "type": "module" }\n',
  '.gitignore': '.beads/\n',
  '.atari/config.yaml': 'verify: { commands: ["node --test --test-reporter=spec"] }\nsandbox: { enabled: false }\n',
  'spec.md': `${SPECIFICATION}\n`,
};

/** The id of the bead that a drain session was given. */
export function assignedBead({ prompts }: ModelRequest): string | undefined {
  return /<bead id="(.*)">/.exec(prompts[0] ?? '')?.[1];
}

export function sampleBeadOf({ prompts }: ModelRequest): SampleBead | undefined {
  return BEADS.find(({ title }) => prompts[0]?.includes(`# ${title}\n`));
}

/** The planner gets the beads. An agent asks its question, or writes its next draft, closes its bead and says so. */
export function sampleScript(request: ModelRequest): ModelReply {
  if (request.tools.includes('StructuredOutput')) {
    const beads = BEADS.map(({ drafts: _drafts, question: _question, ...planned }) => planned);
    return call('StructuredOutput', { epic: { title: 'Checkout', description: SPECIFICATION }, beads });
  }
  const bead = sampleBeadOf(request);
  const round = request.prompts.length - (bead?.question === undefined ? 1 : 2);
  if (round < 0 && request.step === 0) return call('mcp__atari__ask', { question: bead?.question });
  const draft = bead?.drafts[round];
  if (bead === undefined || draft === undefined) return { text: 'I will wait for the answer.' };
  const files = Object.entries(draft);
  const repairing = round > 0;
  const reads = files.map(([file_path]) => ({ name: 'Read', input: { file_path } }));
  const replies = [
    ...(repairing ? [{ text: 'The discount leaves a fraction of a cent. I will round it.', calls: reads }] : []),
    { calls: files.map(([file_path, content]) => ({ name: 'Write', input: { file_path, content } })) },
    call('mcp__atari__close_bead', { summary: `${bead.description} Covered by a test.` }),
  ];
  return replies[request.step] ?? { text: 'Done.' };
}
