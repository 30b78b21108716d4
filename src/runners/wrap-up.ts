import type { SessionSpec } from './session.ts';

/** What the model is told before its next request, when it has replied `turns` times. Mostly that is nothing. */
export function wrapUpText({ wrapUp, maxTurns }: Pick<SessionSpec, 'wrapUp' | 'maxTurns'>, turns: number): string {
  const left = (maxTurns ?? Infinity) - turns;
  if (wrapUp === undefined || left > wrapUp.turnsLeft || left < 1) return '';
  return `${left === 1 ? 'This is your last turn.' : `You have ${left} turns left, this one included.`} ${wrapUp.text}`;
}
