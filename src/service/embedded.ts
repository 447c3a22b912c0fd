import { BridgeError, cancelled, describeError } from '../core/errors.ts';
import { onAbort } from '../core/async.ts';
import { handle } from '../operations/handlers.ts';
import type { Connection, Methods, RequestOptions } from '../operations/protocol.ts';
import type { Client, ClientInfo } from '../sessions/client.ts';
import { keepSweeping } from '../sessions/retention.ts';
import { Runtime } from '../sessions/runtime.ts';
import { layoutOf } from '../settings/layout.ts';

/** The core inside the caller's own process. It shares the stored sessions with the service, but not its queue or pool. */
export class EmbeddedConnection implements Connection {
  readonly #runtime: Runtime;
  readonly #client: Client;
  readonly #closing = new AbortController();
  readonly #requests = new Set<AbortController>();

  constructor(info: ClientInfo) {
    this.#runtime = new Runtime(layoutOf(info.env));
    this.#client = { info, transient: false, closed: false };
    void keepSweeping(this.#runtime, info.env, this.#closing.signal, () => {});
  }

  async request<Method extends keyof Methods>(
    method: Method,
    params: Methods[Method]['params'],
    { signal, onUpdate }: RequestOptions<Method> = {},
  ): Promise<Methods[Method]['result']> {
    if (this.#client.closed) throw new BridgeError('invalid_input', 'This bridge is closed.', 'Open a new one.');
    const abort = new AbortController();
    const stopListening = onAbort(signal, () => abort.abort(cancelled('The call was cancelled.')));
    this.#requests.add(abort);
    try {
      const result = await handle(this.#runtime, this.#client, method, params, { signal: abort.signal, onUpdate });
      // As it would come over the socket: no undefined fields, and nothing that is shared with the session's state.
      return JSON.parse(JSON.stringify(result)) as typeof result;
    } catch (error) {
      signal?.throwIfAborted();
      throw error instanceof BridgeError ? error : BridgeError.from(describeError(error));
    } finally {
      stopListening();
      this.#requests.delete(abort);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const disconnected = this.#runtime.disconnect(this.#client);
    for (const request of this.#requests) request.abort(cancelled('The connection was closed.'));
    await disconnected;
    await this.#runtime.close();
  }
}
