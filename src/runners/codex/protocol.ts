// What we read of the protocol of `codex app-server`. `codex app-server generate-ts --experimental` writes all of it.

/** The input count includes what was read from the cache or written to it. */
export interface CodexUsage {
  inputTokens: number;
  cachedInputTokens: number;
  cacheWriteInputTokens: number;
  outputTokens: number;
}

export interface TurnError {
  message: string;
  codexErrorInfo: string | Record<string, { httpStatusCode?: number | null }> | null;
  additionalDetails: string | null;
}

export type ThreadItem = { id: string; status?: string } & (
  | { type: 'agentMessage'; text: string }
  | {
      type: 'commandExecution';
      command: string;
      commandActions: { command: string }[];
      aggregatedOutput: string | null;
    }
  | { type: 'fileChange'; changes: { path: string; diff: string }[] }
  | { type: 'dynamicToolCall'; tool: string; arguments: unknown; contentItems: { text?: string }[] | null }
  | { type: 'mcpToolCall'; server: string; tool: string; arguments: unknown; result: unknown; error: unknown }
  | { type: 'userMessage' | 'reasoning' }
);

type LimitWindow = { usedPercent: number; resetsAt: number | null } | null;

export type CodexNotification = { params: { threadId?: string } } & (
  | {
      method: 'turn/started' | 'turn/completed';
      params: { turn: { id: string; status: string; error: TurnError | null } };
    }
  | { method: 'item/started' | 'item/completed'; params: { item: ThreadItem } }
  | { method: 'item/commandExecution/outputDelta' }
  | { method: 'rawResponseItem/completed'; params: { item: { type: string } } }
  | { method: 'rawResponse/completed'; params: { usage: CodexUsage | null } }
  | { method: 'thread/tokenUsage/updated'; params: { tokenUsage: { total: CodexUsage; last: CodexUsage } } }
  | { method: 'account/rateLimits/updated'; params: { rateLimits: { primary: LimitWindow; secondary: LimitWindow } } }
  | { method: 'error'; params: { error: TurnError } }
);

export interface OpenedThread {
  thread: { id: string; environments: { environmentId: string }[] };
  model: string;
}
