import { homedir, hostname } from 'node:os';
import { basename, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunnerSettings } from '../../runners/runners.ts';
import type { SessionSpec } from '../../runners/session.ts';
import type { TransferRemote } from '../../git/transfer-remote.ts';
import type { SessionJob, WorkspacePlace } from '../../jobs/job.ts';
import { LocalExecutor } from '../../jobs/local-executor.ts';
import { messageOf } from '../../support/errors.ts';
import { readPackageFile } from '../../support/package-files.ts';
import { isWithin } from '../../support/paths.ts';
import type { ClaimedJob } from '../job-record.ts';
import { inputRef, type AnyJobOutcome, workRef } from '../protocol.ts';
import { RepositoryMirror } from './mirror.ts';
import { SnapshotCopies } from './snapshot-copies.ts';
import type { JobLease } from './job-lease.ts';

/** The waits between the tries of a transfer. Work that is paid for is worth waiting longer for than a fetch. */
const FETCH_WAITS_MS = [200, 2000];
const PUSH_WAITS_MS = [200, 2000, 10_000, 30_000, 60_000];

export interface JobResult {
  outcome: AnyJobOutcome;
  /** The session's work or the commands' edits, if there are any. It is on the git remote. */
  commit?: string;
}

/** Runs a job that came from another machine, in this machine's own copy of its place. */
export class JobRunner {
  readonly snapshots: SnapshotCopies;
  readonly #folder: string;
  readonly #remote: TransferRemote;
  readonly #executor: LocalExecutor;
  readonly #mirrors = new Map<string, RepositoryMirror>();
  readonly #notice: (text: string) => void;

  constructor(options: {
    folder: string;
    remote: TransferRemote;
    runners: RunnerSettings;
    notice: (text: string) => void;
  }) {
    this.snapshots = new SnapshotCopies(join(options.folder, 'snapshots'), options.remote);
    this.#folder = options.folder;
    this.#remote = options.remote;
    this.#executor = new LocalExecutor(options.runners);
    this.#notice = options.notice;
  }

  async run(key: string, claim: ClaimedJob, lease: JobLease): Promise<JobResult> {
    const { job, scope, inputs } = claim.payload;
    if (job.kind === 'command') {
      const place = await this.#localize(job.place, key, claim, lease);
      const outcome = await this.#executor.runCommands({ ...job, place }, lease.signal);
      if (outcome.kind === 'failed' && outcome.outputFile) outcome.outputFile = `${hostname()}:${outcome.outputFile}`;
      const commit = outcome.kind === 'passed' ? outcome.edited : undefined;
      if (commit === undefined) return { outcome };
      await retry(() => this.#push(place.repo, commit, workRef(scope, key, commit)), FETCH_WAITS_MS, lease.signal);
      return { outcome, commit };
    }
    if (job.place.kind === 'snapshot') {
      return this.snapshots.use(scope, inputs[0]?.commit ?? '', async (folder) => ({
        outcome: await this.#executor.runSession({ ...job, place: { kind: 'snapshot', folder } }, lease),
      }));
    }
    const place = await this.#localize(job.place, key, claim, lease);
    const session = claim.commit === undefined ? job.session : afterHandBack(job.session);
    const outcome = await this.#executor.runSession({ ...job, place, session } satisfies SessionJob, lease);
    for (const file of outcome.leftOut ?? []) file.note += ` That is on the machine ${hostname()}.`;
    const { commit = place.commit } = outcome;
    if (commit === place.commit) return { outcome };
    const ref = workRef(scope, key, commit);
    const kept = `Its work is the commit ${commit} in ${place.repo}.`;
    const push = (): Promise<void> => this.#push(place.repo, commit, ref);
    if (lease.lost) this.#notice(`The job ${job.id} is no longer ours. ${kept}`);
    else {
      await retry(push, PUSH_WAITS_MS, lease.signal).catch((error: unknown) => {
        throw new Error(`${messageOf(error)} ${kept}`);
      });
    }
    return { outcome, commit };
  }

  async close(): Promise<void> {
    await this.#executor.close();
    await this.snapshots.clear();
  }

  #push(repo: string, commit: string, ref: string): Promise<void> {
    return this.#remote.push(repo, [`+${commit}:${ref}`]);
  }

  async #localize<Place extends WorkspacePlace>(
    place: Place,
    key: string,
    claim: ClaimedJob,
    { signal }: JobLease,
  ): Promise<Place> {
    const { job, scope, project, home, inputs, rules } = claim.payload;
    const mirror =
      this.#mirrors.get(project) ??
      new RepositoryMirror(join(this.#folder, project, basename(place.repo)), this.#remote);
    this.#mirrors.set(project, mirror);
    const wanted = inputs.map((input) => ({ ...input, ref: inputRef(scope, input.commit) }));
    const { commit = place.commit } = claim;
    if (claim.commit !== undefined) wanted.push({ path: '.', commit, ref: workRef(scope, key, commit) });
    const show = job.kind === 'session' ? place.base.commit : undefined;
    await retry(() => mirror.update(wanted, show, rules), FETCH_WAITS_MS, signal);
    const ours = (path: string): string => {
      if (isWithin(path, place.repo)) return join(mirror.folder, relative(place.repo, path));
      return isWithin(path, home) ? join(homedir(), relative(home, path)) : path;
    };
    const { allow_read, allow_write } = place.sandbox;
    const sandbox = { ...place.sandbox, allow_read: allow_read.map(ours), allow_write: allow_write.map(ours) };
    const local = { ...place, repo: mirror.folder, commit, sandbox };
    // This frees the workspaces of a worker that crashed here. Their jobs have moved on, so a failure is not this job's.
    await this.#executor.recover(local).catch((error: unknown) => this.#notice(messageOf(error)));
    return local;
  }
}

function afterHandBack(session: SessionSpec): SessionSpec {
  const told = (prompt: string): string =>
    `${prompt}\n\n${readPackageFile('src/remote/worker/prompts/handed-back.md')}`;
  const { prompt, resume } = session;
  return { ...session, prompt: told(prompt), resume: resume && { ...resume, prompt: told(resume.prompt) } };
}

async function retry(work: () => Promise<void>, [waitMs, ...later]: number[], signal: AbortSignal): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (waitMs === undefined) throw error;
    // A job that is being stopped gets one more try, at once.
    const waited = await sleep(waitMs, true, { signal }).catch(() => false);
    await retry(work, waited ? later : [], signal);
  }
}
