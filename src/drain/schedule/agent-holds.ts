import type { Config } from '../../config/schema.ts';
import { type Hold, OutageHold } from '../../jobs/outage-hold.ts';
import type { Outage } from '../../runners/session.ts';
import type { Bead } from '../../tracker/tracker.ts';
import { type AgentChoice, chooseAgent } from '../agent/choice.ts';
import type { BeadRecord } from '../bead/record.ts';

/** Holds back the beads of an agent, or of one of its models, that has an outage. All other work goes on. */
export class AgentHolds {
  /** Changes when a hold begins or is lifted. */
  version = 0;
  readonly #settings: Config['agent'];
  readonly #holds = new Map<string, OutageHold>();

  constructor(settings: Config['agent']) {
    this.#settings = settings;
  }

  /** Who does the bead's next paid step, or why that has to wait. */
  agentFor(bead: Pick<Bead, 'id' | 'labels'>, record: BeadRecord | undefined, now: number): AgentChoice | Hold {
    // The checks are readers on the Claude login.
    const choice: AgentChoice | { problem: string } =
      record?.attempt?.step === 'check' ? { agent: 'claude' } : chooseAgent(bead, record, this.#settings);
    if ('problem' in choice) return { message: choice.problem };
    const hold = this.#holds.get(choice.agent)?.holdAt(now) ?? this.#holds.get(modelKey(choice))?.holdAt(now);
    return hold === undefined ? choice : { ...hold, message: `${choice.agent} waits: ${hold.message}` };
  }

  /** False for trouble with the machine or the project, which is no agent's own. */
  report(choice: AgentChoice, outage: Outage, now: number): boolean {
    if (outage.cause === 'machine' || outage.cause === 'setup') return false;
    const key = outage.cause === 'model' ? modelKey(choice) : choice.agent;
    this.#holds.getOrInsertComputed(key, () => new OutageHold()).report(outage, now);
    this.version++;
    return true;
  }

  recovered({ agent }: AgentChoice): void {
    this.#holds.get(agent)?.recovered();
  }

  clear(): void {
    for (const hold of this.#holds.values()) hold.clear();
    this.version++;
  }
}

/** Many holds as one, which ends when the first of them does. */
export function joinHolds(holds: Iterable<Hold>): Hold | undefined {
  const distinct = [...new Map([...holds].map((hold) => [hold.message, hold])).values()];
  if (distinct.length === 0) return undefined;
  const ends = distinct.flatMap(({ until }) => until ?? []);
  const message = distinct.slice(0, 3).map((hold) => hold.message);
  return { message: message.join('\n'), until: ends.length === 0 ? undefined : Math.min(...ends) };
}

function modelKey({ agent, model = '' }: AgentChoice): string {
  return `${agent} ${model}`;
}
