import type { AuditReport } from '../../src/audit/report/report.ts';
import { type ScriptedModel, startScriptedModel } from '../../src/demo/scripted-model.ts';
import { type Parts, reviewer } from '../../test/audit/reviewer.ts';
import { Project } from '../../test/support/project.ts';

export interface Bench {
  project: Project;
  model: ScriptedModel;
  /** Runs `atari audit run`, which must succeed, with the hunts that Recon plans and no others. */
  audit: (...args: string[]) => Promise<unknown>;
  /** Runs any command, which must succeed, and gives its output. */
  succeed: (...args: string[]) => Promise<string>;
  report: () => Promise<AuditReport>;
}

export async function withAudit<T>(files: Record<string, string>, parts: Parts, use: (bench: Bench) => Promise<T>) {
  const project = new Project({ files });
  const model = await startScriptedModel(reviewer(parts));
  project.useModel(model);
  const succeed = async (...args: string[]) => {
    const { code, stdout, stderr } = await project.run(args);
    if (code !== 0) throw new Error(`atari ${args.join(' ')} exited ${code}:\n${stderr}${stdout}`);
    return stdout;
  };
  try {
    await succeed('version');
    return await use({
      project,
      model,
      audit: (...args) => succeed('audit', 'run', '--no-sweep', '--max-cost-usd', '0', ...args),
      succeed,
      report: async () => JSON.parse(await succeed('audit', 'report', '--format', 'json')),
    });
  } finally {
    await model.close();
    await project.remove();
  }
}
