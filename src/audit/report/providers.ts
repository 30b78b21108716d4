import type { Audit } from '../runs/run.ts';
import { type AuditReport, STAGES } from './report.ts';

/** From what the sessions reported, so it also holds for remote workers and for a run resumed with other settings. */
export function providersOf({ tasks }: Audit): AuditReport['providers'] {
  const providers = new Map<string, AuditReport['providers'][number]>();
  for (const stage of STAGES) {
    for (const { provider: name, host } of tasks.of(stage).flatMap(({ sentTo = [] }) => sentTo)) {
      const { stages } = providers.getOrInsert(`${name} ${host}`, { name, host, stages: [] });
      if (!stages.includes(stage)) stages.push(stage);
    }
  }
  return [...providers.values()];
}
