import { onTestFinished } from 'vitest';
import { type Script, startScriptedModel } from '../../src/demo/scripted-model.ts';
import { Project } from './project.ts';

/** A project that is removed when the test ends. */
export function makeProject(options?: ConstructorParameters<typeof Project>[0]) {
  const project = new Project(options);
  onTestFinished(() => project.remove());
  return project;
}

/** A scripted model that the project is logged in to, and that closes when the test ends. */
export async function useScript(project: Project, script: Script) {
  const model = await startScriptedModel(script);
  onTestFinished(() => model.close());
  project.useModel(model);
  return model;
}
