import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { CLI } from './world.js';

/** A real MCP client on `claude-bridge mcp`: SDK 1.x for the `legacy` era, and 2.x on the current revision for `modern`. */
export async function openHost(world, { era = 'legacy', env = {}, cwd = world.repo, onForm } = {}) {
  const launch = { command: process.execPath, args: [CLI, 'mcp'], cwd, env: { ...world.env, ...env } };
  const transport = era === 'legacy' ? new OldTransport(launch) : new StdioClientTransport(launch);
  return { ...(await connectHost(world, transport, { era, onForm })), pid: transport.pid };
}

/** The same on any transport. */
export async function connectHost(world, transport, { era, onForm }) {
  const identity = { name: 'test-host', version: '1.0.0' };
  const capabilities = onForm ? { elicitation: { form: {} } } : {};
  const isOld = era === 'legacy';
  const client = isOld
    ? new OldClient(identity, { capabilities })
    : new Client(identity, { capabilities, versionNegotiation: { mode: 'auto' } });
  if (onForm)
    client.setRequestHandler(isOld ? ElicitRequestSchema : 'elicitation/create', ({ params }, extra) =>
      onForm(params, extra),
    );
  await client.connect(transport);
  world.defer(() => client.close());
  // Listing makes the client check every later result against its output schema.
  const { tools } = await client.listTools();
  const callTool = (name, args = {}, options = {}) =>
    isOld
      ? client.callTool({ name, arguments: args }, undefined, options)
      : client.callTool({ name, arguments: args }, options);
  return {
    client,
    tools,
    callTool,
    call: async (...args) => (await callTool(...args)).structuredContent,
  };
}
