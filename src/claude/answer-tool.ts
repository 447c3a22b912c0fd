import type { McpSdkServerConfigWithInstance } from '@anthropic-ai/claude-agent-sdk/core';
import type { JsonSchema } from '../core/json.ts';
import { ANSWER_TOOL } from '../core/tools.ts';
import { toolServer } from './tool-server.ts';

const DESCRIPTION = 'Give your final answer by calling this tool once. The caller is a program and reads nothing else.';

/**
 * A server with the one tool that takes an answer. Claude Code's own structured output is fixed at launch and knows
 * only draft-07; this can be put on a started process in a few milliseconds, with the caller's schema as it is.
 */
export function answerServer(name: string, inputSchema: JsonSchema): McpSdkServerConfigWithInstance {
  const tool = { name: ANSWER_TOOL, description: DESCRIPTION, inputSchema, _meta: { 'anthropic/alwaysLoad': true } };
  // Only an answer that passed the bridge's check gets a result, and it ends the turn without another request.
  return toolServer(name, [tool], {
    content: [{ type: 'text', text: 'Received.' }],
    _meta: { 'claude/endTurn': true },
  });
}
