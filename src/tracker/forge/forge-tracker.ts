import { randomUUID } from 'node:crypto';
import type { Forge } from '../../forge/forge.ts';
import type { Issue } from '../../forge/records.ts';
import { defuse, restore, splitNote } from '../../forge/text.ts';
import { UsageError } from '../../support/errors.ts';
import { makeSerial } from '../../support/serial.ts';
import { asChange, changeEdges, changeLabels, checkEdges, checkValues, touchesEdges } from '../change.ts';
import { ATARI } from '../claims.ts';
import type { Backlog, BeadChange, BeadDetail, Dependency, Expectation, NewBead, Tracker } from '../tracker.ts';
import { DEFAULT_PRIORITY, meets, PARENT_EDGE } from '../tracker.ts';
import { digestOf } from './approval.ts';
import { CLAIM_LABEL, CommentNote, hasLabel, idOf, numberOf, readBody, readLabels } from './fields.ts';
import { writeBody, writeComment, writeLabels } from './fields.ts';
import { type IndexedIssue, IssueIndex, type QueueLabel } from './issue-index.ts';

const APPROVED = 'This issue is taken as it stands now. If it is edited, it waits until it is labelled again.';

/** The issues of a forge that carry the queue's label. */
export class ForgeTracker implements Tracker {
  readonly backend = 'forge';
  readonly place: string;
  readonly #forge: Forge;
  readonly #label: string;
  readonly #actor: string;
  readonly #index: IssueIndex;
  readonly #inOrder = makeSerial();
  /** The keys of writes that broke off, so that a second try finds what the first has made. */
  readonly #unfinished = new Map<string, string>();

  constructor(forge: Forge, label: QueueLabel, actor: string) {
    this.place = `${forge.url}/issues`;
    this.#forge = forge;
    this.#label = label.name;
    this.#actor = actor;
    this.#index = new IssueIndex(forge, label);
  }

  read(): Promise<Backlog> {
    return this.#inOrder(() => this.#index.read());
  }

  show(id: string): Promise<BeadDetail | undefined> {
    return this.#inOrder(async () => {
      const number = numberOf(id);
      const entry = number === undefined ? undefined : await this.#index.load(number);
      return entry && this.#detailOf(entry);
    });
  }

  create(bead: NewBead): Promise<string> {
    return this.#once(bead, async (key, isRepeated) => {
      const change = asChange(bead);
      const { added } = changeEdges([], change);
      checkValues(change);
      if (added.length > 0 || isRepeated) checkEdges((await this.#index.read()).beads, undefined, added);
      const { description = '', design = '', acceptanceCriteria = '', notes = '', externalRef, deferUntil } = bead;
      const { type = 'task', priority = DEFAULT_PRIORITY, labels = [] } = bead;
      const edges = added.filter((edge) => !this.#isLink(edge));
      const body = writeBody(
        { description, design, acceptanceCriteria, notes },
        { key, externalRef, deferUntil, edges },
      );
      // It must not start before its links are made.
      const status = edges.length < added.length ? 'deferred' : (bead.status ?? 'open');
      const fields = { status, assignee: '', type, priority, labels: [...new Set([this.#label, ...labels])] };
      const earlier = isRepeated ? await this.#forge.issues({ labels: this.#label }) : [];
      const { number } =
        earlier.find((issue) => issue.body.includes(key)) ??
        (await this.#forge.createIssue(defuse(bead.title), body, writeLabels([], { type: 'task' }, fields)));
      const entry = await this.#index.load(number, true);
      if (entry === undefined) throw this.#dropped(idOf(number));
      await this.#apply(entry, { status: change.status, assignee: bead.assignee, addDependencies: added }, key);
      return idOf(number);
    });
  }

  update(id: string, change: BeadChange, expected?: Expectation): Promise<boolean> {
    return this.#once([id, change], async (key) => {
      checkValues(change);
      const number = numberOf(id);
      if (number === undefined) return false;
      const backlog = touchesEdges(change) ? await this.#index.read() : undefined;
      const before = this.#index.known(number);
      const isClaim = change.assignee === ATARI && expected !== undefined;
      const entry = await this.#index.load(number, isClaim);
      if (entry === undefined || !meets(entry.bead, expected)) return false;
      const isNew = ({ id: blocker }: Issue): boolean => before?.blockers.every((old) => old.id !== blocker) ?? false;
      if (isClaim && entry.blockers.some((blocker) => blocker.state === 'open' && isNew(blocker))) return false;
      if (backlog) checkEdges(backlog.beads, id, changeEdges(entry.bead.dependencies, change).added);
      await this.#apply(entry, change, key);
      return true;
    });
  }

  /** A forge tells nobody of a change, so the drain's polls find it. */
  watch(): { close(): void } {
    return { close() {} };
  }

  #once<T>(request: unknown, write: (key: string, isRepeated: boolean) => Promise<T>): Promise<T> {
    return this.#inOrder(async () => {
      const name = JSON.stringify(request);
      const isRepeated = this.#unfinished.has(name);
      const result = await write(this.#unfinished.getOrInsert(name, randomUUID()), isRepeated);
      this.#unfinished.delete(name);
      return result;
    });
  }

  async #detailOf({ issue, trust, bead }: IndexedIssue): Promise<BeadDetail> {
    const all = issue.comments === 0 ? [] : await this.#forge.comments(issue.number);
    const comments = all.map(({ user, body, created_at: createdAt }) => {
      const { text, note } = splitNote(body, CommentNote);
      // A person may have atari's name as their login.
      return { author: note?.by ?? (user === ATARI ? `@${user}` : user), text: restore(text), createdAt, note };
    });
    const isClosed = issue.state === 'closed';
    const labellings = bead.assignee === ATARI ? await this.#forge.labellings(issue.number) : [];
    return {
      ...bead,
      ...readBody(trust.body).texts,
      closeReason: (isClosed && comments.findLast(({ note }) => note?.isCloseReason)?.text) || '',
      comments: comments.flatMap(({ note, ...comment }) => (note?.isCloseReason || note?.approved ? [] : comment)),
      updatedAt: issue.updated_at,
      closedAt: (isClosed && issue.closed_at) || undefined,
      claimedAt: labellings.findLast(({ label }) => label === CLAIM_LABEL)?.at,
    };
  }

  /** The status is written last, so that a change that breaks off still meets its expectation when it is repeated. */
  async #apply(entry: IndexedIssue, change: BeadChange, key: string): Promise<void> {
    const { issue, bead } = entry;
    const { added, removed } = changeEdges(bead.dependencies, change);
    const edges = [...bead.dependencies.filter((edge) => !removed.includes(edge)), ...added];
    const texts = this.#textsOf(entry, change, edges);
    const posts = this.#commentsOf(entry, change, texts, key);
    const posted = posts.length > 0 && issue.comments > 0 ? await this.#forge.comments(issue.number) : [];
    for (const post of posts)
      if (!posted.some(({ body }) => body === post)) await this.#forge.comment(issue.number, post);
    if (Object.keys(texts).length > 0) await this.#forge.editIssue(issue.number, texts);
    for (const edge of removed) await this.#link(issue, edge, false);
    for (const edge of added) await this.#link(issue, edge, true);
    const wanted = await this.#writeStanding(issue, change);

    const after = await this.#index.load(issue.number, added.length + removed.length > 0);
    if (after === undefined) return;
    const has = ({ id, type }: Dependency): boolean =>
      after.bead.dependencies.some((edge) => edge.id === id && edge.type === type);
    if (!wanted.every((name) => hasLabel(after.issue, name)) || !added.every(has)) throw this.#dropped(bead.id);
  }

  /** The title and the body, where they change. */
  #textsOf({ trust, bead }: IndexedIssue, change: BeadChange, edges: Dependency[]): { title?: string; body?: string } {
    const { texts, note } = readBody(trust.body);
    const { description = texts.description, design = texts.design, notes = texts.notes } = change;
    const { acceptanceCriteria = texts.acceptanceCriteria, deferUntil = note.deferUntil } = change;
    const { externalRef = note.externalRef } = change;
    const noteOf = (fields: typeof note): typeof note => ({
      key: note.key,
      externalRef: fields.externalRef || undefined,
      deferUntil: fields.deferUntil,
      edges: fields.edges?.filter((edge) => !this.#isLink(edge)) ?? [],
    });
    const next = [
      { description, design, acceptanceCriteria, notes },
      noteOf({ externalRef, deferUntil: deferUntil ?? undefined, edges }),
    ] as const;
    const changed = {
      ...(change.title !== undefined && change.title !== bead.title && { title: defuse(change.title) }),
      ...(JSON.stringify(next) !== JSON.stringify([texts, noteOf(note)]) && { body: writeBody(...next) }),
    };
    if (trust.kind === 'none' && Object.keys(changed).length > 0)
      throw new UsageError(`${bead.id} is an outsider's issue that is not approved. Label it again first.`);
    return changed;
  }

  #commentsOf(
    { issue, trust }: IndexedIssue,
    { comment, closeReason }: BeadChange,
    texts: { title?: string; body?: string },
    key: string,
  ): string[] {
    const by = this.#actor;
    // Our own writes would otherwise look like an edit by the outsider.
    const records = trust.kind === 'labelled' || (trust.kind === 'recorded' && Object.keys(texts).length > 0);
    const ours = texts.body !== undefined || trust.body === issue.body;
    const approved = { digest: digestOf({ ...issue, ...texts }), ours };
    return [
      ...(records ? [writeComment(APPROVED, { key, by: ATARI, approved })] : []),
      ...(comment ? [writeComment(comment, { key, by })] : []),
      ...(closeReason ? [writeComment(closeReason, { key, by, isCloseReason: true })] : []),
    ];
  }

  /** Writes state, assignee and labels, and gives the labels that it added. */
  async #writeStanding(issue: Issue, change: BeadChange): Promise<string[]> {
    const from = readLabels(issue);
    const { status = from.status, assignee = from.assignee, type = from.type, priority = from.priority } = change;
    const to = { status, assignee, type, priority, labels: changeLabels(from.labels, change) };
    // A claim leaves the people who are assigned as they are, and so does its end.
    const keepsPeople =
      assignee === ATARI ||
      (assignee === '' ? from.assignee === ATARI || from.assignee === '' : issue.assignees?.includes(assignee));
    const state = status === 'closed' ? 'closed' : 'open';
    const fields = {
      ...(state !== issue.state && { state }),
      ...(!keepsPeople && { assignees: assignee === '' ? [] : [assignee] }),
    };
    const names = issue.labels.map(({ name }) => name);
    const wanted = writeLabels(names, from, to);
    const missing = wanted.filter((name) => !hasLabel(issue, name));
    if (missing.length > 0) await this.#forge.addLabels(issue.number, missing);
    if (Object.keys(fields).length > 0) await this.#forge.editIssue(issue.number, fields);
    for (const label of issue.labels)
      if (!wanted.some((name) => name.toLowerCase() === label.name.toLowerCase()))
        await this.#forge.removeLabel(issue.number, label);
    return missing;
  }

  /** Whether the forge has a link of its own for this edge. */
  #isLink({ type }: Dependency): boolean {
    return type === 'blocks' || (type === PARENT_EDGE && this.#forge.setParent !== undefined);
  }

  async #link(issue: Issue, edge: Dependency, present: boolean): Promise<void> {
    if (!this.#isLink(edge)) return;
    const number = numberOf(edge.id);
    const target = number === undefined ? undefined : await this.#forge.issue(number);
    if (target === undefined)
      throw new UsageError(`${edge.id} is not in ${this.place}. Change that link on the forge.`);
    // On Gitea the link would look like an edit of the target.
    const other = this.#index.known(target.number);
    if (other?.trust.kind === 'labelled') await this.#apply(other, {}, randomUUID());
    if (edge.type === 'blocks') await this.#forge.setBlocker(issue, target, present);
    else await this.#forge.setParent?.(issue, target, present);
  }

  #dropped(id: string): UsageError {
    return new UsageError(`${this.#forge.url} has dropped a change to ${id}. The token needs write access to issues.`);
  }
}
