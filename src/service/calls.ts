// What every surface does with a connection.
import type { BridgeEvent } from '../core/events.ts';
import { formatCursor } from '../core/paging.ts';
import type { CallParams, CallResult, Connection, RequestOptions, Update } from '../operations/protocol.ts';
import { ConnectionLost } from './connection.ts';

const LONG_POLL_SECONDS = 30;

export interface EventOptions {
  /** Start after this `seq`. By default the session is replayed from its first event. */
  after?: number;
  /** Stop once no turn is open. By default the events go on until the session is ended. */
  untilIdle?: boolean;
  signal?: AbortSignal;
}

/** The input of the `check` that reports on one particular turn. */
export function checkOn(sessionId: string, turn: number): { sessionId: string; cursor: string } {
  return { sessionId, cursor: formatCursor({ version: String(turn), offset: 0 }) };
}

/** Calls an operation. If the service dies in mid-turn, the result is that turn as the next service finds it. */
export async function call<Output>(
  connection: Connection,
  params: CallParams,
  { signal, onUpdate }: RequestOptions<'call'> = {},
): Promise<CallResult<Output>> {
  let latest: Update | undefined;
  const remember = (update: Update): void => {
    latest = update;
    onUpdate?.(update);
  };
  try {
    return (await connection.request('call', params, { signal, onUpdate: remember })) as CallResult<Output>;
  } catch (error) {
    if (!(error instanceof ConnectionLost) || latest?.turn === undefined) throw error;
    // The wait covers the moment in which a killed service still looks alive.
    const input = { ...checkOn(latest.sessionId, latest.turn), waitSeconds: 5 };
    const { audience } = params;
    return call(connection, { name: 'check', input, audience, waitThroughInput: true, continues: true }, { signal });
  }
}

export async function* readEvents(
  connection: Connection,
  sessionId: string,
  { after = 0, untilIdle, signal }: EventOptions = {},
): AsyncGenerator<BridgeEvent> {
  let params = { sessionId, after, waitSeconds: 0 };
  for (;;) {
    const batch = await connection.request('events', params, { signal });
    yield* batch.events;
    if (batch.ended || (untilIdle && batch.idle)) return;
    params = {
      sessionId: batch.sessionId,
      after: batch.events.at(-1)?.seq ?? params.after,
      waitSeconds: LONG_POLL_SECONDS,
    };
  }
}
