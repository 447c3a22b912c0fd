import { createMcpHandler, isLegacyRequest } from '@modelcontextprotocol/server';
import type { Context } from 'hono';
import { messageOf } from '../../core/errors.ts';
import { createMcpServer, type McpOptions } from '../../mcp/server.ts';
import type { Connection } from '../../operations/protocol.ts';
import { readJson } from './json.ts';
import { McpSessions, rpcError } from './mcp-sessions.ts';

export interface McpEndpoint {
  answer(context: Context): Promise<Response>;
  close(): Promise<void>;
}

/**
 * Streamable HTTP for both eras. From 2026-07-28 each request stands alone, and all share one connection to the
 * service. An earlier client needs a session for forms and cancellation, and each session has a connection of its own.
 */
export function mcpEndpoint(options: Omit<McpOptions, 'era'>, connect: () => Connection): McpEndpoint {
  const modern = createMcpHandler(({ era }) => createMcpServer({ ...options, era }), { legacy: 'reject' });
  const sessions = new McpSessions(connect, (connection) => createMcpServer({ ...options, connection, era: 'legacy' }));
  return {
    async answer({ req }) {
      if (req.method !== 'POST') return sessions.answer(req.raw, undefined);
      let parsedBody: unknown;
      try {
        parsedBody = (await readJson(req)) ?? null;
      } catch (error) {
        return rpcError(400, -32_700, messageOf(error));
      }
      return (await isLegacyRequest(req.raw, parsedBody))
        ? sessions.answer(req.raw, parsedBody)
        : modern.fetch(req.raw, { parsedBody });
    },
    async close() {
      await Promise.all([modern.close(), sessions.close()]);
    },
  };
}
