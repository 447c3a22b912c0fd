import { once } from 'node:events';
import { within } from '../core/async.ts';
import type { Layout } from '../settings/layout.ts';
import { addressOf } from './address.ts';
import { dial, notAnswering, PATIENCE_SECONDS } from './dial.ts';
import { serviceMark } from './mark.ts';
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
  const closed = once(socket, 'close').catch(() => []);
  if (await within(PATIENCE_SECONDS, closed)) return status;
  const pid = serviceMark(layout).holder();
  if (type === 'status' || pid === undefined) {
    socket.destroy();
    throw notAnswering();
  }
  // Its watchdog stops Claude Code, and the next service marks the turns as interrupted.
  process.kill(pid, 'SIGKILL');
  await closed;
  return status;
}
