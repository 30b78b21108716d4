import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Project } from '../support/project.ts';

/** How the stand-in for the coordinator behaves. Paid bookings count from 1. */
export interface Coordinator {
  /** How many paid bookings it accepts. */
  allowedSpends?: number;
  /** What a person says in the reply to a paid booking, by that booking's number. */
  steer?: Record<number, string>;
  /** The type of the event at which it cancels the session. */
  cancelOn?: string;
  failBookings?: boolean;
}

/** Runs sessions in the project's folder, in a process that has only the project's environment. */
export async function runSessions(project: Project, sessions: object[], coordinator: Coordinator = {}) {
  const specs = sessions.map((session) => ({ prompt: 'Go.', resumable: false, idleTimeoutMs: 60_000, ...session }));
  const args = [
    join(import.meta.dirname, 'session-driver.ts'),
    JSON.stringify({ folder: project.root, specs, ...coordinator }),
  ];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: project.top, env: project.env });
  return JSON.parse(stdout);
}
