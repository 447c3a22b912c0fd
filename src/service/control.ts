import { once } from 'node:events';
import type { Layout } from '../settings/layout.ts';
import { addressOf } from './address.ts';
import { dial } from './dial.ts';
import { receive, send, type ServiceMessage, type ServiceStatus } from './wire.ts';

/** The service's status, without starting one. `shutdown` returns once all of its work has stopped. */
export async function controlService(layout: Layout, type: 'status' | 'shutdown'): Promise<ServiceStatus | undefined> {
  const address = addressOf(layout);
  const socket = await dial(address);
  if (!socket) return undefined;
  let status: ServiceStatus | undefined;
  receive(socket, (message: ServiceMessage) => {
    if (message.type === 'status') status = message.status;
  });
  send(socket, { type, token: address.token });
  await once(socket, 'close').catch(() => {});
  return status;
}
