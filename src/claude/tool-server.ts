import type { McpSdkServerConfigWithInstance } from '@anthropic-ai/claude-agent-sdk/core';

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

/** An MCP server in this process that lists tools with their schemas as they are, and answers every call alike. */
export function toolServer(name: string, tools: object[], callResult: object): McpSdkServerConfigWithInstance {
  function resultFor({ method, params }: Request): object {
    if (method === 'tools/list') return { tools };
    if (method === 'tools/call') return callResult;
    if (method !== 'initialize') return {};
    return {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name, version: '1' },
    };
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
