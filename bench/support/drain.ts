import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Script, type ScriptedModel, startScriptedModel } from '../../src/demo/scripted-model.ts';
import { beadOf, diligent } from '../../test/support/agents.ts';
import { Project } from '../../test/support/project.ts';
import { median } from '../measure.ts';

interface Setup {
  beads: object[];
  gates?: string[];
  script?: Script;
  files?: Record<string, string>;
}

/** Runs `use` on a project with default settings: the sandbox is on and the tracker is the built-in one. */
export async function withDrain<T>(
  { beads, gates = [], script = diligent, files }: Setup,
  use: (project: Project, model: ScriptedModel) => Promise<T>,
) {
  const project = new Project({ files });
  const model = await startScriptedModel((request) => (beadOf(request) === '' ? { text: 'Hello.' } : script(request)));
  try {
    if (files !== undefined) project.git('gc', '-q');
    project.setBeads(beads);
    project.configure({ verify: { commands: gates } });
    project.useModel(model);
    await project.run(['queue']);
    return await use(project, model);
  } finally {
    await project.remove();
    await model.close();
  }
}

/** Milliseconds that a plain SDK session with the drain's options takes to send its first request. */
export async function bareStart(project: Project, model: ScriptedModel) {
  const clone = join(project.top, 'bare');
  project.git('clone', '-q', '.', clone);
  const before = model.requests.length;
  const args = [join(import.meta.dirname, 'bare-session.ts'), clone, '8'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: project.root, env: project.env });
  const asked = stdout.trim().split('\n').map(Number);
  const times = model.requests
    .splice(before)
    .map(({ receivedAt }, index) => performance.timeOrigin + receivedAt - asked[index]);
  return median(times.slice(1));
}

export function manyFiles(count: number) {
  return Object.fromEntries(
    Array.from({ length: count }, (_, n) => [
      `src/part-${n % 200}/file-${n}.js`,
      `export const value = ${n};\n`.repeat(20),
    ]),
  );
}
