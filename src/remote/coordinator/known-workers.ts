import type { Job, RemoteWorker } from '../../jobs/job.ts';
import { packageVersion } from '../../support/package-files.ts';
import { oneLine } from '../../support/text.ts';
import { needsSandbox } from '../protocol.ts';
import type { RosterEntry } from '../roster.ts';

/** Sessions that are older than this many are unlikely to be continued. */
const MOST_SESSIONS = 10_000;

/** What the coordinator knows of the workers. */
export class KnownWorkers {
  readonly #version = packageVersion();
  readonly #notice: (text: string) => void;
  #members: RosterEntry[] = [];
  #present: string[] | undefined;
  #troubles: string[] = [];
  /** The worker that has each session's transcript. */
  readonly #homes = new Map<string, string>();

  constructor(notice: (text: string) => void) {
    this.#notice = notice;
  }

  get workers(): RemoteWorker[] {
    const usable = this.#members.filter(({ version }) => version === this.#version);
    return usable.map(({ name, concurrency, running }) => ({ name: oneLine(name), concurrency, running }));
  }

  /** Says what has changed. Workers that were there from the start are no news. */
  update(members: RosterEntry[]): void {
    this.#members = members;
    const present = this.workers.map(({ name }) => name);
    const earlier = this.#present ?? present;
    this.#present = present;
    const troubles = members.flatMap((member) => this.#objection(member, false) ?? []);
    if (present.length === 0) troubles.push('No worker is connected. Jobs wait until `atari worker` runs somewhere.');
    const news = [
      ...present.filter((name) => !earlier.includes(name)).map((name) => `The worker ${name} has connected.`),
      ...earlier.filter((name) => !present.includes(name)).map((name) => `The worker ${name} is gone.`),
      ...troubles.filter((text) => !this.#troubles.includes(text)),
    ];
    this.#troubles = troubles;
    for (const text of news) this.#notice(text);
  }

  /** Why none of the connected workers can run this job. With none connected, the job just waits. */
  refusal(job: Job): string | undefined {
    const objections = this.#members.map((member) => this.#objection(member, needsSandbox(job)));
    return objections.length === 0 || objections.includes(undefined) ? undefined : objections.join('\n');
  }

  noteSession(sessionId: string, worker: string): void {
    this.#homes.set(sessionId, worker);
    if (this.#homes.size > MOST_SESSIONS) this.#homes.delete(this.#homes.keys().next().value ?? '');
  }

  /** The connected worker that can resume this job's session. */
  preferred(job: Job): string | undefined {
    const home = job.kind === 'session' ? this.#homes.get(job.session.resume?.sessionId ?? '') : undefined;
    return this.#members.find((member) => member.name === home && !this.#objection(member, needsSandbox(job)))?.name;
  }

  #objection({ name, version, sandboxProblem }: RosterEntry, sandboxed: boolean): string | undefined {
    if (version !== this.#version) {
      return oneLine(
        `The worker ${name} is refused: it runs atari ${version}, and this is ${this.#version}. Install the same version on both.`,
      );
    }
    return sandboxed && sandboxProblem ? oneLine(`On the worker ${name}: ${sandboxProblem}`) : undefined;
  }
}
