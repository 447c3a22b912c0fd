import { createConnection, type Socket } from 'node:net';
import { BridgeError } from '../core/errors.ts';
import type { Address } from './address.ts';

/** A service that takes longer to say anything is stuck. */
export const PATIENCE_SECONDS = 10;

export function notAnswering(): BridgeError {
  return new BridgeError(
    'service_unavailable',
    `The service has not answered in ${PATIENCE_SECONDS} s.`,
    'End it with `claude-bridge service stop`. Its sessions are kept.',
  );
}

/** Nothing if no service listens, as with the socket that a killed one left. */
export function dial({ path }: Address): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket = createConnection(path, () => resolve(socket));
    socket.on('error', () => resolve(undefined));
  });
}
