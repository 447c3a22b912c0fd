import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { type Environment, parseSettings, type Settings } from '../core/settings.ts';
import { VERSION } from '../core/version.ts';
import type { Connection } from '../operations/protocol.ts';
import { loadSettings } from '../settings/load.ts';
import { pushForms, returnForms } from './elicitation.ts';
import { errorResult, toolResult } from './results.ts';
import { ToolCall } from './tool-call.ts';
import { INSTRUCTIONS, listTools } from './tools.ts';

export interface McpOptions {
  connection: Connection;
  env: Environment;
  era: 'legacy' | 'modern';
  /** Whether an answer to a form may be taken as a person's. */
  trustsForms: boolean;
  /** For a transport without a lasting connection: a turn whose id was handed back runs on. */
  detach?: boolean;
  onListed?(this: void, settings: Settings): void;
}

/** With a bad setting the tools are listed all the same, because a call's error is where a host will show it. */
export function settingsOrDefaults(env: Environment): Settings {
  try {
    return loadSettings(env);
  } catch {
    return parseSettings({ env: {}, file: {}, home: '' });
  }
}

/** The MCP face of the operations, for one client on any transport. */
export function createMcpServer({ connection, env, era, trustsForms, detach = false, onListed }: McpOptions): Server {
  const server = new Server(
    { name: 'claude-bridge', version: VERSION },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );

  function showsForms({ mcpReq }: ServerContext): boolean {
    const declared = (mcpReq.envelope as Record<string, ClientCapabilities> | undefined)?.[
      CLIENT_CAPABILITIES_META_KEY
    ];
    const { elicitation } = declared ?? server.getClientCapabilities() ?? {};
    return (
      trustsForms && elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined)
    );
  }

  server.setRequestHandler('tools/list', () => {
    const settings = settingsOrDefaults(env);
    onListed?.(settings);
    return { tools: listTools(settings) };
  });

  server.setRequestHandler('tools/call', async ({ params: { name, arguments: input } }, context) => {
    const toolCall = new ToolCall(connection, name, input, context, detach);
    try {
      if (!showsForms(context)) return toolResult(name, await toolCall.start());
      const answer = era === 'modern' ? await returnForms(toolCall) : await pushForms(toolCall, await toolCall.start());
      return 'output' in answer ? toolResult(name, answer as Parameters<typeof toolResult>[1]) : answer;
    } catch (error) {
      return errorResult(error);
    }
  });
  return server;
}
