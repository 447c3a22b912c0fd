import { readFileSync } from 'node:fs';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { connectHost } from './mcp.js';

export const TOKEN = 'made-up-token-for-the-operations';

/** Starts a command that stays up, and waits for the first line that it prints. */
export async function startListener(world, args, options) {
  const running = world.start(args, options);
  const line = await new Promise((resolve, reject) => {
    running.child.stdout.on(
      'data',
      () => running.output.stdout.includes('\n') && resolve(running.output.stdout.trim()),
    );
    void running.done.then(({ stdout, stderr }) => reject(new Error(`${args[0]} exited: ${stderr}${stdout}`)));
  });
  return { ...running, line };
}

/** `claude-bridge serve` on a free port. `headers` open MCP and REST; `key` and `post` are for the completion API. */
export async function startServe(world, options = {}) {
  const env = { CLAUDE_BRIDGE_TOKEN: TOKEN, ...options.env };
  const running = await startListener(world, ['serve', '--port', '0', '--json'], { env });
  const { url, error, apiTokenFile, tokenFile } = JSON.parse(running.line);
  if (error) throw new Error(`serve did not start: ${error.message}`);
  const tokenIn = (file, variable) => (file ? readFileSync(file, 'utf8').trim() : { ...world.env, ...env }[variable]);
  const key = tokenIn(apiTokenFile, 'CLAUDE_BRIDGE_API_TOKEN');
  const post = (path, body, { headers, signal } = {}) =>
    fetch(url + path, {
      method: 'POST',
      headers: { authorization: `Bearer ${key}`, ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
      signal,
    });
  const headers = { authorization: `Bearer ${tokenIn(tokenFile, 'CLAUDE_BRIDGE_TOKEN')}` };
  return { ...running, url, headers, key, post, apiTokenFile, tokenFile };
}

/** A REST caller. `call` gives the body, which for a refusal is `{error}`, as an MCP host's `call` does. */
export function restCaller({ url, headers }) {
  const request = (path, init = {}) =>
    fetch(`${url}/api/${path}`, { ...init, headers: { ...headers, ...init.headers } });
  const post = (name, input = {}, init) => request(name, { method: 'POST', body: JSON.stringify(input), ...init });
  return { request, post, call: async (...args) => (await post(...args)).json() };
}

/** As `openHost`, over Streamable HTTP. */
export async function openHttpHost(world, { url, headers }, { era = 'legacy', onForm } = {}) {
  const transport = new (era === 'legacy' ? OldTransport : StreamableHTTPClientTransport)(new URL('/mcp', url), {
    requestInit: { headers },
  });
  return { ...(await connectHost(world, transport, { era, onForm })), transport };
}
