import { plainText } from '../support/text.ts';

/** What runners print around a failure: stack frames, rules, timings, and a package manager's own farewell. */
const NOISE =
  /^(at |[^\p{L}]*$|npm (error|ERR!|warn|notice)|ELIFECYCLE|error Command failed|info Visit|error: script |make(\[\d+\])?: |Node\.js v\d|note: |exit status|(# |ℹ )?(duration_ms|todo|skipped|cancelled|fail 0)|(failureType|code|name|stack|type):|error: \|-?$|error: (test failed, to rerun|could not compile|aborting)|✖ failing tests|FAIL$|failures:$)/u;

/** From the most telling kind of line to the least: a named test, an error with its message, any word of failure. */
const SIGNS = [
  /^(not ok \d|\d+ - \S+ \((Failed|SEGFAULT|Timeout|Subprocess|Not Run)|\S+ > .* FAILED$|--- FAIL|FAILED \S+::|(FAIL|ERROR): |FAIL .* > |[✖✕×●] (?!\d+ problem)|test .* FAILED$)/,
  /\w*(Error|Exception)\b.*: \S|\berror( TS\d+|\[\w+\])?: \S|^\S+:\d+:\d+: \S|^\d+:\d+ +error /,
  /\b(fail(ed|ing|ures?|s)?|errors?|panic(ked)?|fatal|cannot|denied|not found|expected|timed out)\b/i,
];

/** The line of a failed command's output that best says why it failed. Empty if there is no output. */
export function tellingLine(output: string): string {
  const lines = plainText(output.slice(-20_000).replaceAll('\r', '\n'))
    .split('\n')
    .map((line) => line.trim().slice(0, 300))
    .filter((line) => line !== '');
  const signal = lines.filter((line) => !NOISE.test(line));
  const telling = SIGNS.map((sign) => signal.findLast((line) => sign.test(line))).find((line) => line !== undefined);
  return telling ?? signal.at(-1) ?? lines[0] ?? '';
}
