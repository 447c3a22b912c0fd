import { BridgeError } from '../core/errors.ts';
import { Runtime } from '../sessions/runtime.ts';
import type { Session } from '../sessions/store/session.ts';
import type { Layout } from '../settings/layout.ts';
import { Terminals } from './terminals.ts';

/** The service's runtime. An embedded bridge has no socket for a terminal to call. */
export class LiveRuntime extends Runtime {
  readonly terminals: Terminals;

  constructor(layout: Layout, socketPath: string) {
    super(layout);
    this.terminals = new Terminals(this, socketPath);
  }
}

export function terminalsOf(runtime: Runtime): Terminals {
  if (runtime instanceof LiveRuntime) return runtime.terminals;
  const message = 'A live session is reached through the service, and this bridge is embedded.';
  throw new BridgeError('session_unavailable', message, 'Open the bridge with connect(), not createBridge().');
}

/** What has happened to a live session since its last turn. */
export function liveNotices(runtime: Runtime, { id, state }: Session): string[] {
  if (state.kind !== 'live') return [];
  if (state.ended) return [`The live session has ended: ${state.ended}.`];
  const untold = runtime instanceof LiveRuntime ? (runtime.terminals.find(id)?.record.untold ?? []) : [];
  return state.turnCount === 0 ? ['The session is attached, and has had no message yet.', ...untold] : untold;
}
