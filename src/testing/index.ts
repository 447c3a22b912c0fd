import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { type Reply, sendReply } from './reply.ts';
import { type ModelRequest, readRequest } from './request.ts';

export type { Reply, ScriptedReply } from './reply.ts';
export type { ContentBlock, MessagesBody, ModelRequest } from './request.ts';

/** A function of the request, or the replies to give in order. Past the end of a list the model echoes. */
export type Script = Reply[] | ((request: ModelRequest) => Reply | Promise<Reply>);

export interface ScriptedModel {
  url: string;
  /** Points the bridge and Claude Code at this model, with a made-up key. Add a throwaway `HOME`. */
  env: Record<string, string>;
  /** Every request so far, oldest first. */
  requests: ModelRequest[];
  /** Replaces the script. */
  script(script: Script): void;
  close(): Promise<void>;
}

/** Starts a stand-in for the Messages API on loopback, so that the real Claude Code runs without login or network. */
export async function startScriptedModel(first: Script = []): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  let script = first;
  let position = 0;

  async function answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (incoming.method !== 'POST' || incoming.url?.split('?')[0] !== '/v1/messages') {
      return void response.writeHead(404).end();
    }
    const request = readRequest(await text(incoming), incoming.headers);
    requests.push(request);
    response.on('close', () => (request.aborted = !response.writableEnded));
    const reply = Array.isArray(script) ? (script[position++] ?? `echo: ${request.prompt}`) : await script(request);
    await sendReply(typeof reply === 'string' ? { text: reply } : reply, request, response);
  }

  const server = createServer({ noDelay: true }, (incoming, response) => {
    answer(incoming, response).catch((error: unknown) => {
      if (!response.headersSent) response.writeHead(400);
      response.end(`The script failed: ${String(error)}`);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: 'made-up-key-for-the-scripted-model',
      CLAUDE_BRIDGE_USE_API_KEY: '1',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    },
    requests,
    script(next) {
      script = next;
      position = 0;
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
