// Runs the sessions in a JSON file, all at once, with nothing but the Agent SDK.
import { readFileSync } from 'node:fs';
import { query } from '@anthropic-ai/claude-agent-sdk';

const sessions = JSON.parse(readFileSync(process.argv[2], 'utf8'));
console.log('starting');
await Promise.all(
  sessions.map(async (session) => {
    for await (const message of query(session)) {
      if (message.type === 'result' && message.structured_output === undefined)
        throw new Error('A session had no answer.');
    }
  }),
);
