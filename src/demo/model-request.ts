import type { IncomingHttpHeaders } from 'node:http';

interface Block {
  type: string;
  id?: string;
  tool_use_id?: string;
  text?: string;
  content?: string | Block[];
  is_error?: boolean;
}

interface Message {
  role: string;
  content: string | Block[];
}

interface RequestBody {
  model: string;
  stream?: boolean;
  system?: string | Block[];
  tools?: { name: string }[];
  messages: Message[];
}

/** A request to the scripted model, with what scripts usually ask about it. */
export interface ModelRequest {
  sessionId: string;
  model: string;
  system: string;
  tools: string[];
  /** What the user wrote, oldest first, without Claude Code's own reminders. */
  prompts: string[];
  /** How many replies the session has had. */
  turn: number;
  /** How many replies it has had since the last prompt. */
  step: number;
  /** The results of the last reply's tool calls, in the order of the calls. */
  results: { text: string; isError: boolean }[];
  headers: IncomingHttpHeaders;
  body: RequestBody;
  bytes: number;
  /** Both on the clock of `performance.now()`. */
  receivedAt: number;
  answeredAt?: number;
}

export function readRequest(headers: IncomingHttpHeaders, json: string): ModelRequest {
  const body = JSON.parse(json) as RequestBody;
  const prompts: string[] = [];
  let results: ModelRequest['results'] = [];
  let calls: (string | undefined)[] = [];
  let turn = 0;
  let step = 0;
  for (const { role, content } of body.messages) {
    if (role === 'assistant') {
      turn++;
      step++;
      results = [];
      calls = blocksOf(content).flatMap(({ type, id }) => (type === 'tool_use' ? id : []));
    }
    for (const block of role === 'user' ? blocksOf(content) : []) {
      if (block.type === 'tool_result') {
        results[calls.indexOf(block.tool_use_id)] = { text: textOf(block.content), isError: block.is_error === true };
      }
      if (block.text === undefined || block.text.startsWith('<system-reminder>')) continue;
      prompts.push(block.text);
      step = 0;
    }
  }
  return {
    sessionId: String(headers['x-claude-code-session-id'] ?? headers['x-atari-session-id']),
    model: body.model,
    system: textOf(body.system),
    tools: (body.tools ?? []).map((tool) => tool.name),
    prompts,
    turn,
    step,
    results,
    headers,
    body,
    bytes: Buffer.byteLength(json),
    receivedAt: performance.now(),
  };
}

function blocksOf(content: string | Block[] = []): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

function textOf(content: string | Block[] | undefined): string {
  return blocksOf(content)
    .map((block) => block.text ?? '')
    .join('\n');
}
