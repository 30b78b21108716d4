// Which agent and which model work on a bead.
import { AGENTS, type AgentName } from '../../config/agents.ts';
import type { Config } from '../../config/schema.ts';
import type { Bead } from '../../tracker/tracker.ts';
import type { BeadRecord } from '../bead/record.ts';

export interface AgentChoice {
  agent: AgentName;
  /** Without one, the agent's own settings decide. */
  model?: string;
}

/** `agent.model` and `agent.retry_model` name models of `agent.name`, so another agent does not get them. */
export function chooseAgent(
  { id, labels }: Pick<Bead, 'id' | 'labels'>,
  record: Pick<BeadRecord, 'failures'> | undefined,
  settings: Config['agent'],
): AgentChoice | { problem: string } {
  const agents = valuesOf(labels, 'agent').map((name) => name.toLowerCase());
  const models = valuesOf(labels, 'model');
  for (const [kind, values] of Object.entries({ agent: agents, model: models })) {
    const named = [...new Set(values)].map((value) => `${kind}:${value}`);
    if (named.length > 1) return { problem: `${id} has the labels ${named.join(' and ')}. Keep one of them.` };
  }
  const agent = AGENTS.find((name) => name === (agents[0] ?? settings.name));
  if (agent === undefined) {
    const known = AGENTS.map((name) => `agent:${name}`).join(' or ');
    return { problem: `The label agent:${agents[0]} of ${id} names an unknown agent. Write ${known}.` };
  }
  const defaults = agent === settings.name ? settings : undefined;
  const retry = record?.failures ? defaults?.retry_model : undefined;
  return { agent, model: retry || models[0] || defaults?.model || undefined };
}

/** The agents that these beads call for, or else the default one. */
export function agentsInUse(beads: Iterable<Bead>, settings: Config['agent']): Set<AgentName> {
  const choices = [...beads].map((bead) => chooseAgent(bead, undefined, settings));
  const agents = choices.flatMap((choice) => ('agent' in choice ? choice.agent : []));
  return new Set(agents.length === 0 ? [settings.name] : agents);
}

function valuesOf(labels: string[], kind: string): string[] {
  const own = labels.filter((label) => label.toLowerCase().startsWith(`${kind}:`));
  return own.map((label) => label.slice(kind.length + 1).trim());
}
