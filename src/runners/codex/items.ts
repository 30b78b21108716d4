// Puts what Codex does into the terms of a session's events. Its shell and its patches get the names Bash and Edit.
import type { SessionEvent } from '../session.ts';
import { toolUseEvent } from '../tool-calls.ts';
import type { ThreadItem } from './protocol.ts';

export function startEvent(item: ThreadItem): SessionEvent | undefined {
  switch (item.type) {
    case 'commandExecution': {
      // `command` has the shell's name and quotes around what the model wrote.
      const [only, ...more] = item.commandActions;
      return toolUseEvent(item.id, 'Bash', { command: only && more.length === 0 ? only.command : item.command });
    }
    case 'fileChange': {
      const file_path = item.changes.map(({ path }) => path).join(', ');
      return toolUseEvent(item.id, 'Edit', { file_path, patch: item.changes.map(({ diff }) => diff).join('\n') });
    }
    case 'dynamicToolCall':
      return toolUseEvent(item.id, item.tool, item.arguments);
    case 'mcpToolCall':
      return toolUseEvent(item.id, `mcp__${item.server}__${item.tool}`, item.arguments);
    default:
      return undefined;
  }
}

export function endEvent(item: ThreadItem): SessionEvent | undefined {
  const isError = item.status !== 'completed';
  const result = (text: string): SessionEvent => ({ type: 'tool_result', id: item.id, isError, text });
  switch (item.type) {
    case 'agentMessage':
      return { type: 'text', text: item.text };
    case 'commandExecution':
      return result(item.aggregatedOutput ?? '');
    case 'fileChange':
      return result(isError ? 'The patch was not applied.' : 'The patch was applied.');
    case 'dynamicToolCall':
      return result((item.contentItems ?? []).map(({ text }) => text).join('\n'));
    case 'mcpToolCall':
      return result(JSON.stringify(item.error ?? item.result));
    default:
      return undefined;
  }
}
