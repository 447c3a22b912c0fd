// The sessions of MCP clients that speak a revision before 2026-07-28.
import { randomUUID } from 'node:crypto';
import {
  isInitializeRequest,
  isJSONRPCNotification,
  isJSONRPCRequest,
  type RequestId,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { after, onAbort } from '../../core/async.ts';
import type { Connection } from '../../operations/protocol.ts';

const MAX_SESSIONS = 100;
/** Many clients never say goodbye. This is longer than a turn may run by default, so that expiry cuts none short. */
const IDLE_SECONDS = 2 * 3600;
const CANCELLED = 'notifications/cancelled';

export function rpcError(status: number, code: number, message: string): Response {
  return Response.json({ jsonrpc: '2.0', id: null, error: { code, message } }, { status });
}

class McpSession {
  readonly id = randomUUID();
  readonly transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => this.id });
  readonly #expiry = after(IDLE_SECONDS, () => (this.isBusy ? this.#expiry.refresh() : void this.close())).unref();
  #openCalls = 0;
  /** Once it has started a turn, closing it can stop work. */
  hasCalled = false;

  constructor(
    private readonly connection: Connection,
    onClosed: (id: string) => void,
  ) {
    this.transport.onclose = () => {
      clearTimeout(this.#expiry);
      onClosed(this.id);
      void connection.close();
    };
  }

  get isBusy(): boolean {
    return this.#openCalls > 0;
  }

  async answer(request: Request, parsedBody: unknown): Promise<Response> {
    this.#expiry.refresh();
    const messages: unknown[] = [parsedBody].flat();
    const calls = messages.filter(isJSONRPCRequest).filter(({ method }) => method === 'tools/call');
    const response = await this.transport.handleRequest(request, { parsedBody });
    // A cancelled call gets no answer, so nothing else would end its stream.
    for (const { method, params } of messages.filter(isJSONRPCNotification))
      if (method === CANCELLED && response.ok) this.transport.closeSSEStream(params?.requestId as RequestId);
    if (calls.length === 0 || !response.ok || !response.body) return response;

    this.hasCalled = true;
    this.#openCalls++;
    // A stream cannot be resumed, so a client that hangs up would never learn the id of the turn that it started.
    const stopListening = onAbort(request.signal, () => {
      for (const { id } of calls)
        this.transport.onmessage?.({ jsonrpc: '2.0', method: CANCELLED, params: { requestId: id } });
    });
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const finish = (): void => {
      this.#openCalls--;
      this.#expiry.refresh();
    };
    void response.body
      .pipeTo(writable)
      .then(stopListening, () => {})
      .finally(finish);
    return new Response(readable, response);
  }

  async close(): Promise<void> {
    await this.transport.close();
    await this.connection.close();
  }
}

export class McpSessions {
  /** Least recently used first. */
  readonly #sessions = new Map<string, McpSession>();

  constructor(
    private readonly connect: () => Connection,
    private readonly createServer: (connection: Connection) => Server,
  ) {}

  async answer(request: Request, parsedBody: unknown): Promise<Response> {
    if (isInitializeRequest(parsedBody)) return this.#begin(request, parsedBody);
    const id = request.headers.get('mcp-session-id');
    if (id === null && request.method !== 'POST') {
      const refusal = rpcError(405, -32_000, 'This is an MCP endpoint: POST to it.');
      refusal.headers.set('allow', 'POST');
      return refusal;
    }
    if (id === null) return rpcError(400, -32_000, 'The request has no Mcp-Session-Id header: send initialize first.');
    const session = this.#sessions.get(id);
    if (!session) return rpcError(404, -32_001, 'Session not found: it was closed or has expired. Initialize again.');
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    return session.answer(request, parsedBody);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions.values()].map((session) => session.close()));
  }

  async #begin(request: Request, parsedBody: unknown): Promise<Response> {
    if (this.#sessions.size >= MAX_SESSIONS) {
      const idle = [...this.#sessions.values()].filter(({ isBusy }) => !isBusy);
      const leaving = idle.find(({ hasCalled }) => !hasCalled) ?? idle[0];
      if (!leaving)
        return rpcError(503, -32_000, `All ${MAX_SESSIONS} MCP sessions have a call open. Try again later.`);
      void leaving.close();
    }
    const connection = this.connect();
    const session = new McpSession(connection, (id) => this.#sessions.delete(id));
    this.#sessions.set(session.id, session);
    await this.createServer(connection).connect(session.transport);
    const response = await session.answer(request, parsedBody);
    if (!response.ok) await session.close();
    return response;
  }
}
