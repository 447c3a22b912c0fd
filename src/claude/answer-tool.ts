import type { McpSdkServerConfigWithInstance } from '@anthropic-ai/claude-agent-sdk/core';
import type { JsonSchema } from '../core/json.ts';
import { ANSWER_TOOL } from '../core/tools.ts';

interface Request {
  id?: string | number;
  method: string;
  params?: { protocolVersion?: string };
}

interface Transport {
  onmessage?: (request: Request) => void;
  start(): Promise<void>;
  send(message: object): Promise<void>;
}

const DESCRIPTION = 'Give your final answer by calling this tool once. The caller is a program and reads nothing else.';

/**
 * A server with the one tool that takes an answer. Claude Code's own structured output is fixed at launch and knows
 * only draft-07; this can be put on a started process in a few milliseconds, with the caller's schema as it is.
 */
export function answerServer(name: string, inputSchema: JsonSchema): McpSdkServerConfigWithInstance {
  function resultFor({ method, params }: Request): object {
    if (method === 'initialize')
      return {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name, version: '1' },
      };
    if (method === 'tools/list')
      return {
        tools: [{ name: ANSWER_TOOL, description: DESCRIPTION, inputSchema, _meta: { 'anthropic/alwaysLoad': true } }],
      };
    // Only an answer that passed the bridge's check gets here, and it ends the turn without another request.
    return method === 'tools/call'
      ? { content: [{ type: 'text', text: 'Received.' }], _meta: { 'claude/endTurn': true } }
      : {};
  }
  const instance = {
    connect(transport: Transport): Promise<void> {
      transport.onmessage = (request) => {
        if (request.id !== undefined)
          transport.send({ jsonrpc: '2.0', id: request.id, result: resultFor(request) }).catch(() => {});
      };
      return transport.start();
    },
    close: (): Promise<void> => Promise.resolve(),
  };
  return { type: 'sdk', name, instance: instance as unknown as McpSdkServerConfigWithInstance['instance'] };
}
