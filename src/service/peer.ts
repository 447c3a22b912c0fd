import type { Socket } from 'node:net';
import { cancelled, describeError } from '../core/errors.ts';
import { handle } from '../operations/handlers.ts';
import type { Client, ClientInfo } from '../sessions/client.ts';
import type { Runtime } from '../sessions/runtime.ts';
import type { DebugLog } from './debug-log.ts';
import { type ClientMessage, send } from './wire.ts';

/** One connected client, as the service sees it. */
export class Peer {
  readonly client: Client;
  readonly #requests = new Map<number, { abort: AbortController; method: string }>();

  constructor(
    private readonly socket: Socket,
    info: ClientInfo,
    private readonly runtime: Runtime,
    private readonly log: DebugLog,
  ) {
    this.client = { info, transient: info.transient === true, closed: false };
  }

  /** A reader of events does not count: it can ask the next service for the same. */
  get isWaiting(): boolean {
    return [...this.#requests.values()].some(({ method }) => method !== 'events');
  }

  receive(message: ClientMessage): void {
    if (message.type === 'request') void this.#answer(message);
    else if (message.type === 'cancel')
      this.#requests.get(message.id)?.abort.abort(cancelled('The call was cancelled.'));
  }

  async leave(): Promise<void> {
    if (this.client.closed) return;
    const stopped = this.runtime.disconnect(this.client);
    for (const { abort } of this.#requests.values()) abort.abort(cancelled('The client went away.'));
    await stopped;
    this.socket.end();
  }

  async #answer({ id, method, params }: Extract<ClientMessage, { type: 'request' }>): Promise<void> {
    const { socket, client } = this;
    const abort = new AbortController();
    const startedAt = performance.now();
    this.#requests.set(id, { abort, method });
    let failure: unknown;
    try {
      const onUpdate = (update: unknown): void => send(socket, { type: 'update', id, update });
      send(socket, {
        type: 'result',
        id,
        result: await handle(this.runtime, client, method, params as never, { signal: abort.signal, onUpdate }),
      });
    } catch (error) {
      failure = error;
      send(socket, { type: 'error', id, error: describeError(error) });
    }
    this.#requests.delete(id);
    this.log.request(
      client.info,
      (params as { name?: string } | undefined)?.name ?? method,
      performance.now() - startedAt,
      failure,
    );
  }
}
