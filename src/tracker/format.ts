// Beads as br prints them, for `atari bead` and for the agent's shims.
import { oneLine, plainText } from '../support/text.ts';
import { type Bead, type BeadDetail, PARENT_EDGE } from './tracker.ts';

type Beads = ReadonlyMap<string, Bead>;

/** A line for each `Bead` and a page for each `BeadDetail`. `all` adds the title and status of what they depend on. */
export function formatBeads(beads: (Bead | BeadDetail)[], json: boolean, all?: Beads): string {
  if (json) return JSON.stringify(beads.map((bead) => beadJson(bead, all)));
  if (beads.length === 0) return 'No beads.';
  if (beads.some(isDetail)) return beads.map((bead) => page(bead, all)).join('\n\n');
  const width = (cell: (bead: Bead) => string): number => beads.reduce((w, bead) => Math.max(w, cell(bead).length), 0);
  const [ids, types, states] = [width(({ id }) => id), width(({ type }) => type), width(({ status }) => status)];
  const cell = (text: string, size: number): string => oneLine(text).padEnd(Math.min(size, 30));
  const row = (bead: Bead): string => {
    const tags = [...(bead.assignee ? [`@${bead.assignee}`] : []), ...bead.labels.map((label) => `[${label}]`)];
    const title = oneLine([bead.title, ...tags].join(' '));
    return [cell(bead.id, ids), `P${bead.priority}`, cell(bead.type, types), cell(bead.status, states), title].join(
      '  ',
    );
  };
  return beads.map(row).join('\n');
}

/** Empty fields are left out. */
export function beadJson(bead: Bead | BeadDetail, all?: Beads): Record<string, unknown> {
  const detail: Partial<BeadDetail> = bead;
  return {
    id: bead.id,
    title: bead.title,
    description: detail.description || undefined,
    design: detail.design || undefined,
    acceptance_criteria: detail.acceptanceCriteria || undefined,
    notes: detail.notes || undefined,
    status: bead.status,
    priority: bead.priority,
    issue_type: bead.type,
    assignee: bead.assignee || undefined,
    created_at: isoTime(bead.createdAt),
    updated_at: isoTime(detail.updatedAt),
    closed_at: isoTime(detail.closedAt),
    close_reason: detail.closeReason || undefined,
    defer_until: isoTime(bead.deferUntil),
    external_ref: bead.externalRef,
    parent: bead.parent,
    labels: mapSome(bead.labels, (label) => label),
    dependencies: mapSome(bead.dependencies, ({ id, type }) => {
      const { title, status, priority } = all?.get(id) ?? {};
      return { id, title, status, priority, dependency_type: type };
    }),
    comments: mapSome(detail.comments ?? [], ({ author, text, createdAt }) => ({
      author,
      text,
      created_at: isoTime(createdAt),
    })),
  };
}

function page(bead: Bead | BeadDetail, all: Beads | undefined): string {
  const detail: Partial<BeadDetail> = bead;
  const name = (id: string): string => {
    const other = all?.get(id);
    return other === undefined ? id : `${id} (${other.status}) ${other.title}`;
  };
  const edgeName = (type: string): string =>
    type === PARENT_EDGE ? 'Parent' : type === 'blocks' ? 'Depends on' : type;
  const facts: [string, string | undefined][] = [
    ['Status', bead.status],
    ['Priority', `P${bead.priority}`],
    ['Type', bead.type],
    ['Assignee', bead.assignee],
    ['Labels', bead.labels.join(', ')],
    ['Created', isoTime(bead.createdAt)],
    ['Deferred until', isoTime(bead.deferUntil)],
    ['External ref', bead.externalRef],
    ...bead.dependencies.map(({ id, type }): [string, string] => [edgeName(type), name(id)]),
  ];
  const texts: [string, string | undefined][] = [
    ['Description', detail.description],
    ['Design', detail.design],
    ['Acceptance criteria', detail.acceptanceCriteria],
    ['Notes', detail.notes],
    ['Close reason', detail.closeReason],
    ...(detail.comments ?? []).map(({ author, text, createdAt }): [string, string] => [
      ['Comment', author && `by ${author}`, isoTime(createdAt)].filter(Boolean).join(' '),
      text,
    ]),
  ];
  const indent = (text: string): string =>
    plainText(text)
      .trimEnd()
      .replace(/^(?=.)/gm, '  ');
  return [
    oneLine(`${bead.id}: ${bead.title}`),
    ...facts.flatMap(([label, value]) => (value ? [oneLine(`${label}: ${value}`)] : [])),
    ...texts.flatMap(([label, text]) => (text ? [`\n${oneLine(label)}:\n${indent(text)}`] : [])),
  ].join('\n');
}

function isDetail(bead: Bead | BeadDetail): bead is BeadDetail {
  return 'description' in bead;
}

function isoTime(ms: number | undefined): string | undefined {
  return ms ? new Date(ms).toISOString() : undefined;
}

function mapSome<T, U>(list: T[], convert: (entry: T) => U): U[] | undefined {
  return list.length === 0 ? undefined : list.map(convert);
}
