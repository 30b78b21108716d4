// The drain demo's project, backlog and script.
import { call, type ModelReply } from '../model-reply.ts';
import type { ModelRequest } from '../model-request.ts';

interface SampleBead {
  id: string;
  title: string;
  description: string;
  needs?: string[];
  /** The files that the scripted agent writes: first in its session, then in each repair. */
  drafts: Record<string, string>[];
}

const EPIC = 'shop-1';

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
    id: 'shop-2',
    title: 'Add up the items in a cart',
    description: 'Prices are in cents. Each item has a price and a quantity.',
    drafts: [
      {
        'src/total.js':
          'export const total = (items) => items.reduce((sum, item) => sum + item.price * item.quantity, 0);\n',
        'test/total.test.js': test('total', 'total', 'total([{ price: 250, quantity: 3 }])', '750'),
      },
    ],
  },
  {
    id: 'shop-3',
    title: 'Apply a percentage discount',
    description: 'The result is a whole number of cents.',
    drafts: [
      {
        'src/discount.js': 'export const discount = (cents, percent) => cents * (1 - percent / 100);\n',
        'test/discount.test.js': test('discount', 'discount', 'discount(999, 10)', '899'),
      },
      { 'src/discount.js': 'export const discount = (cents, percent) => Math.round(cents * (1 - percent / 100));\n' },
    ],
  },
  {
    id: 'shop-4',
    title: 'Print a receipt',
    description: 'Show the total after the discount, in dollars.',
    needs: ['shop-2', 'shop-3'],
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
  '.beads/issues.jsonl': [
    { id: EPIC, title: 'Checkout', issue_type: 'epic' },
    ...BEADS.map(({ id, title, description, needs = [] }) => {
      const edges = [[EPIC, 'parent-child'], ...needs.map((blocker) => [blocker, 'blocks'])];
      return {
        id,
        title,
        description,
        dependencies: edges.map(([target, type]) => ({ issue_id: id, depends_on_id: target, type })),
      };
    }),
  ]
    .map(
      (bead, index) =>
        `${JSON.stringify({ status: 'open', priority: 2, issue_type: 'task', created_at: `2026-01-01T00:00:0${index}Z`, ...bead })}\n`,
    )
    .join(''),
};

/** The id of the bead that a drain session was given. */
export function assignedBead({ prompts }: ModelRequest): string | undefined {
  return /<bead id="(.*)">/.exec(prompts[0] ?? '')?.[1];
}

/** Each prompt is answered by writing the next draft, closing the bead and saying so. */
export function sampleScript(request: ModelRequest): ModelReply {
  const bead = BEADS.find(({ id }) => id === assignedBead(request));
  const draft = bead?.drafts[request.prompts.length - 1];
  if (bead === undefined || draft === undefined) return { text: 'The script has no more to say.' };
  const files = Object.entries(draft);
  const repairing = request.prompts.length > 1;
  const reads = files.map(([file_path]) => ({ name: 'Read', input: { file_path } }));
  const replies = [
    ...(repairing ? [{ text: 'The discount leaves a fraction of a cent. I will round it.', calls: reads }] : []),
    { calls: files.map(([file_path, content]) => ({ name: 'Write', input: { file_path, content } })) },
    call('mcp__atari__close_bead', { summary: `${bead.description} Covered by a test.` }),
  ];
  return replies[request.step] ?? { text: 'Done.' };
}
