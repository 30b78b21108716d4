// What landing says to agents and users when work cannot land.
import { tellingLine } from '../events/telling-line.ts';
import type { FileEdit } from '../git/merge.ts';
import type { Outage } from '../runners/session.ts';
import { messageOf } from '../support/errors.ts';
import { fillPackageFile } from '../support/template.ts';
import { oneLine } from '../support/text.ts';
import type { GateFailure } from './gates/verdict.ts';
import type { NeedsRepair, NoVerdict } from './lander.ts';

const LISTED_FILES = 20;

/** `prompt` names the advice in prompts/. */
export function sendBack(prompt: string, values: Record<string, string>, reason: string): NeedsRepair {
  return { kind: 'needs_repair', advice: fillPackageFile(`src/landing/prompts/${prompt}.md`, values), reason };
}

export function conflictWith(branch: string): NeedsRepair {
  return { kind: 'needs_repair', advice: '', reason: `The work conflicts with ${branch}.` };
}

export function gateFailed(failure: GateFailure): NeedsRepair {
  const { command, output, flaky } = failure;
  const values = { What: nameOf(failure), Command: command, Output: output };
  // The reason is shown cut to a line, so its cause comes first.
  const why = [...new Set([causeOf(failure), output])].join('\n');
  return flaky
    ? sendBack('gate-flaky', values, `The work makes the ${values.What} \`${command}\` flaky:\n${why}`)
    : sendBack('gate-failed', values, `The ${values.What} \`${command}\` failed:\n${why}`);
}

export function neverSettles(edits: FileEdit[]): NeedsRepair {
  const files = listOf(edits.map(({ path }) => path));
  return sendBack('never-settles', { Files: files }, `With this work, the gates change ${files} on every run.`);
}

export function tipFails(failure: GateFailure, branch: string): Outage {
  const fix =
    failure.stage === 'setup'
      ? 'Mend it there, or set workspace.setup.'
      : 'Mend it there, add a build that it needs to workspace.setup, or set verify.commands.';
  const what = `The ${nameOf(failure)} \`${oneLine(failure.command, 200)}\` already fails on the landing branch ${branch}`;
  return setupOutage(what, failure, `No bead is charged. ${fix}`);
}

export function tipNeverSettles(edits: FileEdit[], branch: string): Outage {
  const files = listOf(edits.map(({ path }) => path));
  return {
    cause: 'setup',
    message: `The gates change ${files} on every run, even on the landing branch ${branch}, so the files that they passed are never the ones that would land.\nStop tracking what they stamp, or set verify.commands to commands that only check.`,
  };
}

/** The cause comes first, and the output only if it is kept nowhere else. */
export function setupOutage(what: string, failure: GateFailure, fix: string): Outage {
  const { output, outputFile } = failure;
  const rest = outputFile === undefined ? [fix, output] : [`The whole output is in ${outputFile}`, fix];
  return { cause: 'setup', message: [`${what}: ${causeOf(failure)}`, ...rest].join('\n') };
}

export function brokenLanding(error: unknown): Extract<NoVerdict, { kind: 'outage' }> {
  return { kind: 'outage', outage: { cause: 'machine', message: `Nothing can land: ${messageOf(error)}` } };
}

export function causeOf({ cause, output }: GateFailure): string {
  return cause ?? tellingLine(output);
}

export function listOf(paths: string[]): string {
  const more = paths.length > LISTED_FILES ? ` and ${paths.length - LISTED_FILES} more` : '';
  return oneLine(paths.slice(0, LISTED_FILES).join(', ')) + more;
}

function nameOf({ stage }: GateFailure): string {
  return stage === 'setup' ? 'set-up command' : 'gate';
}
