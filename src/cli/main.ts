import { CommanderError } from 'commander';
import { EXIT, UsageError } from '../support/errors.ts';
import { plainText } from '../support/text.ts';
import { buildProgram } from './program.ts';

// A reader that has gone, as in `atari events | head`, is no reason to crash or to cut running work short.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

buildProgram()
  .parseAsync()
  .catch((error: unknown) => (process.exitCode = report(error)));

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  if (error instanceof UsageError) {
    process.stderr.write(`atari: ${plainText(error.message)}\n`);
    return EXIT.usage;
  }
  const detail = error instanceof Error ? (error.stack ?? error.message) : String(error);
  process.stderr.write(`atari: unexpected error: ${plainText(detail)}\n`);
  return EXIT.unexpected;
}
