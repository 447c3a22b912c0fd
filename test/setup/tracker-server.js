// An MCP server with one tool, for the recipe that passes a config.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

const server = new McpServer({ name: 'tracker', version: '1.0.0' });
server.registerTool('ticket', {}, () => ({
  content: [{ type: 'text', text: process.env.TRACKER_TOKEN === 'made-up' ? 'Ticket 42: add a cache.' : 'No token.' }],
}));
await server.connect(new StdioServerTransport());
