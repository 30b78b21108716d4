import type { Config } from '../config/schema.ts';
import { messageOf } from '../support/errors.ts';
import { oneLine, plainText } from '../support/text.ts';

type Level = Config['logging']['level'];
type Fields = Record<string, unknown>;

/** Notes on the program's own workings, as opposed to events, which tell of the work. */
export type Diagnostics = Record<Level, (message: string, fields?: Fields) => void>;

const LEVELS: Level[] = ['debug', 'info', 'warn', 'error'];

/** Writes one line for each note at or above `logging.level`. */
export function createDiagnostics(
  logging: Config['logging'],
  output: { write(line: string): unknown } = process.stderr,
): Diagnostics {
  const format = logging.format === 'json' ? asJson : asText;
  const writer = (level: Level): Diagnostics[Level] =>
    LEVELS.indexOf(level) < LEVELS.indexOf(logging.level)
      ? () => {}
      : (message, fields = {}) => void output.write(`${format(level, message, fields)}\n`);
  return { debug: writer('debug'), info: writer('info'), warn: writer('warn'), error: writer('error') };
}

function asJson(level: Level, message: string, fields: Fields): string {
  const head = { time: new Date().toISOString(), level, message };
  return encode({ ...head, ...fields, ...head });
}

function asText(level: Level, message: string, fields: Fields): string {
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encode(value)}`,
  );
  return [new Date().toISOString(), level.toUpperCase(), oneLine(message), ...pairs].join(' ');
}

/** JSON leaves some controls raw, and would turn an error into `{}`. */
function encode(value: unknown): string {
  return plainText(JSON.stringify(value, (_, item: unknown) => (item instanceof Error ? messageOf(item) : item)));
}
