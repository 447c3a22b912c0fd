import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { BridgeError, messageOf, systemCode } from '../core/errors.ts';

export const LOOPBACK = '127.0.0.1';

export interface Listening {
  /** Where a client on this machine finds it, without a final slash. */
  url: string;
  port: number;
  /** Also ends the requests that are open. */
  close(): Promise<void>;
}

export function parsePort(text: string): number {
  if (/^\d+$/.test(text.trim()) && Number(text) <= 65_535) return Number(text);
  const message = `--port is ${JSON.stringify(text)}, but must be a whole number up to 65535.`;
  throw new BridgeError('invalid_input', message, 'Use --port 0 for any free port.');
}

function explain(error: unknown, host: string, port: number): BridgeError {
  const otherPort = 'Choose another with --port, or any free one with --port 0.';
  switch (systemCode(error) ?? '') {
    case 'EADDRINUSE':
      return new BridgeError('invalid_input', `Port ${port} of ${host} is in use.`, otherPort);
    case 'EACCES':
      return new BridgeError('invalid_input', `This user may not listen on port ${port}.`, otherPort);
    default:
      return new BridgeError(
        'invalid_input',
        `Cannot listen on ${host}: ${messageOf(error)}.`,
        `Give --host an address of this machine, such as ${LOOPBACK}.`,
      );
  }
}

/** Serves a hono app. Port 0 is any free one. */
export async function listen(
  app: { fetch: Parameters<typeof getRequestListener>[0] },
  { host = LOOPBACK, port }: { host?: string; port: number },
): Promise<Listening> {
  // Node takes an empty host for every address, and `--host "$UNSET"` must not mean that.
  if (!host.trim())
    throw new BridgeError('invalid_input', '--host is empty.', `Leave it out to listen on ${LOOPBACK}.`);
  const answer = getRequestListener(app.fetch);
  const server = createServer({ noDelay: true }, (request, response) => void answer(request, response));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw explain(error, host, port);
  }
  const bound = server.address() as AddressInfo;
  const address = ['0.0.0.0', '::'].includes(bound.address) ? LOOPBACK : bound.address;
  return {
    url: `http://${isIPv6(address) ? `[${address}]` : address}:${bound.port}`,
    port: bound.port,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
