// An MCP server with one tool, `whoami`. Run as a program it speaks stdio; `serveRemote` offers it over HTTP and SSE.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';

export const SERVER_PROGRAM = fileURLToPath(import.meta.url);

function serverSaying(answer) {
  const server = new McpServer({ name: 'test-server', version: '1.0.0' });
  server.registerTool('whoami', { description: 'Says who you are' }, () => ({
    content: [{ type: 'text', text: answer }],
  }));
  return server;
}

/** `/mcp` and `/sse` are open. `/private` needs a token from the OAuth server at the same address, which approves everyone. */
export async function serveRemote(world) {
  const remote = { logins: 0 };
  let events;
  const http = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, remote.url);
    const json = (value, status = 200) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    const who = `remote ${request.headers.authorization ?? 'anonymous'}`;
    if (pathname === '/sse')
      return serverSaying(`sse ${who}`).connect((events = new SSEServerTransport('/messages', response)));
    if (pathname === '/messages') return events.handlePostMessage(request, response);
    if (pathname.startsWith('/.well-known/oauth-protected-resource'))
      return json({ resource: `${remote.url}/private`, authorization_servers: [remote.url] });
    if (pathname.startsWith('/.well-known/oauth-authorization-server')) {
      const endpoints = {
        authorization_endpoint: `${remote.url}/authorize`,
        token_endpoint: `${remote.url}/token`,
        registration_endpoint: `${remote.url}/register`,
      };
      return json({
        issuer: remote.url,
        ...endpoints,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      });
    }
    if (pathname === '/register') return json({ ...JSON.parse(await text(request)), client_id: 'client' }, 201);
    if (pathname === '/token')
      return json({ access_token: 'granted', token_type: 'Bearer', expires_in: 86_400, refresh_token: 'refresh' });
    if (pathname === '/authorize') {
      remote.logins++;
      return response
        .writeHead(302, {
          location: `${searchParams.get('redirect_uri')}?code=code&state=${searchParams.get('state')}`,
        })
        .end();
    }
    if (pathname === '/private' && request.headers.authorization !== 'Bearer granted') {
      return response
        .writeHead(401, {
          'www-authenticate': `Bearer resource_metadata="${remote.url}/.well-known/oauth-protected-resource"`,
        })
        .end();
    }
    if (pathname !== '/mcp' && pathname !== '/private') return response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await serverSaying(who).connect(transport);
    return transport.handleRequest(request, response);
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => http.close().closeAllConnections());
  remote.url = `http://127.0.0.1:${http.address().port}`;
  return remote;
}

if (process.argv[1] === SERVER_PROGRAM) {
  const key = process.env.ANTHROPIC_API_KEY ? 'with' : 'without';
  await serverSaying(`local ${process.env.SERVER_TOKEN}, ${key} the model's key`).connect(new StdioServerTransport());
}
