import { createReadStream } from 'node:fs';
import { messageOf, UsageError } from '../support/errors.ts';

/** Reads a file of text, or standard input for `-`. `name` starts its errors, and `limit` is `bytes` in words. */
export async function readInput(
  file: string,
  { name, bytes, limit }: { name: string; bytes: number; limit: string },
): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > bytes) throw new Error(`it is larger than the limit of ${limit}`);
      chunks.push(chunk);
    }
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)).replace(/\r\n?/g, '\n');
  } catch (error) {
    throw new UsageError(`${name} ${file}: ${messageOf(error)}.`);
  }
}
