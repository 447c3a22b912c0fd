import { type BridgeError, cancelled, interrupted } from '../core/errors.ts';
import { ActiveTurn, type TurnJob } from './active-turn.ts';
import type { Client } from './client.ts';
import type { Scheduler } from './scheduler.ts';
import type { Session } from './store/session.ts';

/** The turns that this process has accepted and not finished. */
export class Turns {
  readonly #active = new Set<ActiveTurn>();
  #isClosed = false;

  constructor(private readonly scheduler: Scheduler) {}

  start(session: Session, job: TurnJob, client: Client): ActiveTurn {
    if (this.#isClosed) throw interrupted('The bridge is shutting down.');
    if (client.closed) throw cancelled('The client went away.');
    this.scheduler.checkRoom();
    const turn = new ActiveTurn(session, job, this.scheduler, job.background ? undefined : client);
    this.#active.add(turn);
    void turn.finished.then(() => this.#active.delete(turn));
    return turn;
  }

  of(sessionId: string): ActiveTurn[] {
    return [...this.#active].filter(({ session }) => session.id === sessionId);
  }

  /** Resolves when the chosen turns have ended and all their processes are gone. */
  async stop(isChosen: (turn: ActiveTurn) => boolean, reason: BridgeError): Promise<void> {
    const chosen = [...this.#active].filter(isChosen);
    for (const turn of chosen) turn.abort(reason);
    await Promise.all(chosen.map(({ finished }) => finished));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.stop(() => true, interrupted('The bridge was shut down while this turn was under way.'));
  }
}
