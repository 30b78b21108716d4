// Wires Claude Code's questions, hooks and the MCP server `atari` to the session that is running.
import {
  createSdkMcpServer,
  type HookCallbackMatcher,
  type HookInput,
  type HookJSONOutput,
  type McpServerConfig,
  type Options,
  tool,
} from '@anthropic-ai/claude-agent-sdk';
import * as z from 'zod';
import type { Scope } from '../../sandbox/scope.ts';
import type { Secrets } from '../../sandbox/secrets.ts';
import { messageOf } from '../../support/errors.ts';
import { coderConfinement, type Launch } from './options.ts';
import type { AdmitRequest } from './relay.ts';
import { canRelay } from './route.ts';
import { EDIT_TOOLS, READ_TOOLS, refuseEdit, refuseRead, refuseUnattended, type ToolCall } from './permissions.ts';
import type { SessionLink, SessionReply, ToolSpec } from '../session.ts';
import { ANSWER_TOOL } from '../tool-calls.ts';

/** Claude Code goes on when a hook times out. A coordinator that is away must hold the session instead. */
const HOOK_TIMEOUT_SECONDS = 14 * 24 * 3600;

/** The running session's side. None of these rejects. */
export interface SessionCallbacks {
  readonly secrets: Secrets;
  ask: SessionLink['ask'];
  /** Called for each request that passes the relay. */
  admitRequest: AdmitRequest;
  /** Called wherever Claude Code lets us stop it before a request. False forbids that request. */
  mayContinue(at: HookInput): Promise<boolean>;
  /** What the main agent is to be told before its next request. */
  takeNews(): string;
  checkAnswer(value: unknown): Promise<SessionReply>;
  noteRefusal(toolUseId: string, reason: string): void;
}

export function callbackOptions(launch: Launch, scope: Scope, conversant: () => SessionCallbacks): Options {
  const confinement = coderConfinement(launch, scope);
  const refuse = (toolUseId: string, reason: string): string => {
    conversant().noteRefusal(toolUseId, reason);
    return `Denied, and nobody is there to approve it: ${reason}.`;
  };
  const guard = (call: ToolCall, toolUseId: string): string | undefined => {
    try {
      const check = READ_TOOLS.includes(call.tool) ? refuseRead : refuseEdit;
      const reason = confinement ? check(call, launch.site.cwd, confinement) : 'this session only reads';
      return reason && refuse(toolUseId, reason);
    } catch (error) {
      return messageOf(error);
    }
  };
  // The relay masks all that is sent. Without it, only the result of a call that succeeded can be changed.
  const maskResult = hook(async (input) => {
    if (input.hook_event_name !== 'PostToolUse') return {};
    const { secrets } = conversant();
    if (secrets.namesIn(JSON.stringify(input.tool_response) ?? '').length === 0) return {};
    return {
      hookSpecificOutput: { hookEventName: 'PostToolUse', updatedToolOutput: secrets.mask(input.tool_response) },
    };
  });
  const checkAnswer = async ({ input }: ToolCall): Promise<string | undefined> => {
    const { ok, text } = await conversant().checkAnswer(input);
    return ok ? undefined : text;
  };
  const checkpoint = hook(async (input) => {
    if (!(await conversant().mayContinue(input))) return { continue: false };
    if (input.hook_event_name !== 'PostToolBatch' || input.agent_id !== undefined) return {};
    const additionalContext = conversant().takeNews();
    return additionalContext === ''
      ? {}
      : { hookSpecificOutput: { hookEventName: 'PostToolBatch', additionalContext } };
  });
  const editsAreGuarded = confinement !== undefined || launch.spec.profile.kind === 'reader';
  return {
    mcpServers: launch.spec.tools && { atari: toolServer(launch.spec.tools, conversant) },
    hooks: {
      PostToolUse: canRelay(launch) ? [] : [maskResult],
      PostToolBatch: [checkpoint],
      // A model that stops is asked again if it has not answered, or if a hook of the user's says so.
      Stop: [checkpoint],
      SubagentStart: [checkpoint],
      SubagentStop: [checkpoint],
      PreCompact: [checkpoint],
      PostCompact: [checkpoint],
      PreToolUse: [
        beforeTool([ANSWER_TOOL], checkAnswer),
        ...(editsAreGuarded ? [beforeTool(EDIT_TOOLS, guard)] : []),
        ...(confinement ? [beforeTool(READ_TOOLS, guard)] : []),
      ],
    },
    canUseTool: async (name, input, { toolUseID, matchedAskRule }) => {
      const reason = refuseUnattended({ tool: name, input }, launch, matchedAskRule !== undefined);
      return reason === undefined
        ? { behavior: 'allow', updatedInput: input }
        : { behavior: 'deny', message: refuse(toolUseID, reason) };
    },
  };
}

function hook(callback: (input: HookInput) => Promise<HookJSONOutput>, matcher?: string): HookCallbackMatcher {
  return { matcher, hooks: [callback], timeout: HOOK_TIMEOUT_SECONDS };
}

type Objection = (call: ToolCall, toolUseId: string) => string | undefined | Promise<string | undefined>;

function beforeTool(tools: string[], object: Objection): HookCallbackMatcher {
  return hook(async (input) => {
    if (input.hook_event_name !== 'PreToolUse') return {};
    const reason = await object({ tool: input.tool_name, input: input.tool_input }, input.tool_use_id);
    if (reason === undefined) return {};
    return {
      hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
    };
  }, tools.join('|'));
}

function toolServer(specs: ToolSpec[], conversant: () => SessionCallbacks): McpServerConfig {
  const tools = specs.map(({ name, description, inputSchema }) =>
    tool(name, description, (z.fromJSONSchema(inputSchema) as z.ZodObject).shape, async (input) => {
      const { ok, text } = await conversant().ask({ type: 'tool', name, input });
      return { content: [{ type: 'text', text }], isError: !ok };
    }),
  );
  return createSdkMcpServer({ name: 'atari', tools, alwaysLoad: true });
}
