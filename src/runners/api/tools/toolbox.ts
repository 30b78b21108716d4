import type { ToolCall } from '@earendil-works/pi-ai';
import { openScope, type Scope } from '../../../sandbox/scope.ts';
import { messageOf } from '../../../support/errors.ts';
import type { SessionLink, ToolSpec } from '../../session.ts';
import { ANSWER_TOOL } from '../../tool-calls.ts';
import { bashTool } from './bash.ts';
import type { ToolAccess } from './folder.ts';
import { findCallersTool, outlineTool } from './navigate.ts';
import { readTool } from './read.ts';
import { globTool, grepTool } from './search.ts';
import type { Tool, ToolOutput } from './tool.ts';

/** The coordinator's tools have the names that Claude Code gives them, so that a prompt fits both. */
export const OWN_TOOL_PREFIX = 'mcp__atari__';

/** The tools of one session. */
export class Toolbox {
  readonly tools: Tool[];
  #scope: Scope | undefined;
  #inOrder: Promise<unknown> = Promise.resolve();

  /** Of the reading tools it holds those in `names`. */
  constructor(names: string[], access: ToolAccess, more: Tool[]) {
    const given = { ...access, scope: () => (this.#scope ??= openScope()) };
    const reading = [readTool, grepTool, globTool, bashTool, outlineTool, findCallersTool].map((make) => make(given));
    this.tools = [...reading.filter(({ name }) => names.includes(name)), ...more];
  }

  /** Calls that only read run side by side, and the others in the order given. Never rejects. */
  run(call: ToolCall): Promise<ToolOutput> {
    if (call.name !== 'Bash' && call.name !== ANSWER_TOOL && !call.name.startsWith(OWN_TOOL_PREFIX))
      return this.#run(call);
    const output = this.#inOrder.then(() => this.#run(call));
    this.#inOrder = output;
    return output;
  }

  /** Ends what the shell left behind. */
  async close(): Promise<void> {
    await this.#scope?.close();
  }

  async #run({ name, arguments: input, argumentsError }: ToolCall): Promise<ToolOutput> {
    const tool = this.tools.find((each) => each.name === name);
    try {
      if (tool === undefined) throw new Error(`There is no tool ${name}.`);
      if (argumentsError !== undefined) throw new Error(`The arguments are not valid JSON: ${argumentsError}`);
      return await tool.run(input);
    } catch (error) {
      return { text: messageOf(error), isError: true };
    }
  }
}

export function coordinatorTool({ name, description, inputSchema }: ToolSpec, ask: SessionLink['ask']): Tool {
  return {
    name: OWN_TOOL_PREFIX + name,
    description,
    parameters: inputSchema,
    run: async (input) => {
      const { ok, text } = await ask({ type: 'tool', name, input });
      return { text: text || (ok ? 'Done.' : 'It failed.'), isError: !ok };
    },
  };
}
