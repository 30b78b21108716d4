import PQueue from 'p-queue';
import type { Forge } from '../../forge/forge.ts';
import type { Issue } from '../../forge/records.ts';
import { restore } from '../../forge/text.ts';
import { makeBacklog } from '../backlog.ts';
import { type Backlog, type Bead, DEFAULT_PRIORITY, PARENT_EDGE } from '../tracker.ts';
import { type IssueTrust, judgeIssue } from './approval.ts';
import { hasLabel, idOf, readBody, readLabels } from './fields.ts';

export interface IndexedIssue {
  issue: Issue;
  trust: IssueTrust;
  blockers: Issue[];
  bead: Bead;
}

export interface QueueLabel {
  name: string;
  /** The user has chosen it, and the drain's filter looks for it among a bead's labels. */
  isShown: boolean;
}

/** A deleted issue, or a blocker in another repository that closes, shows only in a whole reading. */
const READ_ALL_EVERY_MS = 15 * 60_000;
/** A change may show in the list a little after the time that it bears. */
const OVERLAP_MS = 60_000;
const REQUESTS_AT_ONCE = 6;

/** The labelled issues as beads. After the first reading, it asks only for what has changed. */
export class IssueIndex {
  readonly #forge: Forge;
  readonly #label: QueueLabel;
  readonly #entries = new Map<number, IndexedIssue>();
  #backlog: Backlog | undefined;
  #since = 0;
  #nextWholeRead = 0;

  constructor(forge: Forge, label: QueueLabel) {
    this.#forge = forge;
    this.#label = label;
  }

  known(number: number): IndexedIssue | undefined {
    return this.#entries.get(number);
  }

  async read(): Promise<Backlog> {
    const forge = this.#forge;
    const isWhole = Date.now() >= this.#nextWholeRead;
    if (this.#since === 0) {
      await forge.facts();
      this.#since = forge.api.time - OVERLAP_MS;
    }
    const recent = await forge.issues({ since: new Date(this.#since).toISOString() });
    const labelled = isWhole ? await forge.issues({ labels: this.#label.name }) : [];
    const issues = new Map([...recent, ...labelled].map((issue) => [issue.number, issue]));
    const queue = new PQueue({ concurrency: REQUESTS_AT_ONCE });
    const tasks = [...issues.values()].map((issue) => () => this.#take(issue, isWhole && this.#looksOutside(issue)));
    // A list can miss an issue while its pages shift, so one that seems gone is asked for.
    if (isWhole)
      for (const number of this.#entries.keys()) if (!issues.has(number)) tasks.push(() => this.load(number));
    try {
      await queue.addAll(tasks);
    } finally {
      queue.clear();
      await queue.onIdle();
    }
    this.#updateBlockers(recent);
    for (const { updated_at } of recent) this.#since = Math.max(this.#since, updated_at - OVERLAP_MS);
    if (isWhole) this.#nextWholeRead = Date.now() + READ_ALL_EVERY_MS;
    return (this.#backlog ??= this.#build());
  }

  /** One issue as it is now. Not every change to its links shows on it, so `anew` asks for them in any case. */
  async load(number: number, anew = false): Promise<IndexedIssue | undefined> {
    const issue = await this.#forge.issue(number);
    return issue?.number === number ? this.#take(issue, anew) : this.#drop(number);
  }

  async #take(issue: Issue, anew: boolean): Promise<IndexedIssue | undefined> {
    const { number } = issue;
    if (issue.pull_request || !hasLabel(issue, this.#label.name)) return this.#drop(number);
    const known = this.#entries.get(number);
    if (known !== undefined && issue.updated_at < known.issue.updated_at) return known;
    const isSame = JSON.stringify(known?.issue) === JSON.stringify(issue);
    if (isSame && !anew) return known;
    const trust = await judgeIssue(this.#forge, issue, this.#label.name);
    const blockers = issue.state === 'closed' && !anew ? (known?.blockers ?? []) : await this.#forge.blockers(issue);
    const bead = this.#beadOf(issue, trust, blockers);
    const states = (issues: Issue[] = []): string => issues.map(({ state }) => state).join();
    const stays = isSame && JSON.stringify(known?.bead) === JSON.stringify(bead);
    const entry = { issue, trust, blockers, bead: stays && known ? known.bead : bead };
    if (!stays || states(known?.blockers) !== states(blockers)) this.#backlog = undefined;
    this.#entries.set(number, entry);
    return entry;
  }

  #drop(number: number): undefined {
    if (this.#entries.delete(number)) this.#backlog = undefined;
    return undefined;
  }

  #looksOutside({ number }: Issue): boolean {
    const isOutside = (blocker: Issue): boolean => blocker.state === 'open' && !this.#isBead(blocker);
    return this.#entries.get(number)?.blockers.some(isOutside) ?? false;
  }

  #isBead(issue: Issue): boolean {
    return this.#entries.get(issue.number)?.issue.id === issue.id;
  }

  /** A blocker need not be a bead. */
  #updateBlockers(recent: Issue[]): void {
    const states = new Map(recent.map(({ id, state }) => [id, state]));
    for (const blocker of this.#entries.values().flatMap(({ blockers }) => blockers)) {
      const state = states.get(blocker.id) ?? blocker.state;
      if (state !== blocker.state) this.#backlog = undefined;
      blocker.state = state;
    }
  }

  #idOfBlocker(blocker: Issue): string {
    return this.#forge.owns(blocker) ? idOf(blocker.number) : blocker.html_url;
  }

  #beadOf(issue: Issue, trust: IssueTrust, blockers: Issue[]): Bead {
    const { name, isShown } = this.#label;
    const { labels, status, ...fields } = readLabels(issue);
    const { externalRef, deferUntil, edges = [] } = readBody(trust.body).note;
    const { owner, repo } = this.#forge.address;
    const [, parent] = issue.parent_issue_url?.toLowerCase().split(`/${owner}/${repo}/issues/`.toLowerCase()) ?? [];
    const dependencies = [
      ...(parent ? [{ id: idOf(Number(parent)), type: PARENT_EDGE }] : []),
      ...edges,
      ...blockers.map((blocker) => ({ id: this.#idOfBlocker(blocker), type: 'blocks' })),
    ];
    const isWithheld = trust.kind === 'none';
    return {
      ...fields,
      id: idOf(issue.number),
      title: isWithheld
        ? `An outsider's issue: read it, then take the label ${name} off and put it on again`
        : restore(issue.title),
      status: isWithheld && status !== 'closed' ? 'unapproved' : status,
      labels: labels.filter((label) => isShown || label.toLowerCase() !== name.toLowerCase()),
      // Times are given to the second, and the number keeps the order within one.
      createdAt: issue.created_at + (issue.number % 1000),
      parent: dependencies.find(({ type }) => type === PARENT_EDGE)?.id,
      externalRef,
      deferUntil,
      dependencies,
    };
  }

  #build(): Backlog {
    const entries = [...this.#entries.values()].sort((a, b) => a.issue.number - b.issue.number);
    const beads = new Map(entries.map(({ bead }) => [bead.id, bead]));
    for (const blocker of entries.flatMap(({ blockers }) => blockers)) {
      const id = this.#idOfBlocker(blocker);
      const blank = { type: 'task', priority: DEFAULT_PRIORITY, assignee: '', labels: [], dependencies: [] };
      // Nobody has vouched for its text.
      const title = 'An issue outside the queue';
      beads.getOrInsert(id, {
        ...blank,
        id,
        title,
        status: blocker.state,
        createdAt: blocker.created_at,
        reference: true,
      });
    }
    return makeBacklog(beads);
  }
}
