import type { BeadRecord } from './record.ts';

/** `wait` and `rest` are nobody's work: the first keeps its claim, and the second has none. */
export type Step = 'claim' | 'session' | 'inspect' | 'check' | 'land' | 'search' | 'settle' | 'wait' | 'rest';

export function nextStep({ stage, attempt }: BeadRecord): Step {
  switch (stage.kind) {
    case 'claiming':
      return 'claim';
    case 'working': {
      const step = attempt?.step;
      return step === 'inspect' || step === 'check' || step === 'land' ? step : 'session';
    }
    case 'waiting':
      return 'wait';
    case 'interrupted':
      return 'search';
    case 'settling':
      return 'settle';
    default:
      return 'rest';
  }
}

/** These steps spend money, and run only on a worker. */
export function needsWorker(step: Step): boolean {
  return step === 'session' || step === 'check';
}
