import { reduceTurn, type TurnState } from '../../core/state.ts';
import type { Session } from '../store/session.ts';
import type { Store } from '../store/store.ts';

const MAX_CHARS = 400_000;

function exchanges(session: Session, from: number, to: number, store: Store): string[] {
  const prompts = new Map<number, string>();
  const states = new Map<number, TurnState | undefined>();
  for (const event of session.events(0)) {
    if (!('turn' in event) || event.turn < from || event.turn > to) continue;
    if (event.type === 'message.sent') prompts.set(event.turn, event.text);
    states.set(event.turn, reduceTurn(states.get(event.turn), event));
  }
  const own = [...states.values()].flatMap((turn) => {
    if (!turn || (turn.status === 'cancelled' && !turn.startedAt)) return [];
    const answer = turn.json === undefined ? turn.text : JSON.stringify(turn.json);
    return [`<user>\n${prompts.get(turn.turn)}\n</user>\n<you status="${turn.status}">\n${answer}\n</you>`];
  });
  const { forkOf } = session.state;
  const hasParent = from === 0 && forkOf && store.summaryOf(forkOf.sessionId);
  return hasParent ? [...exchanges(store.get(forkOf.sessionId), 0, forkOf.turns, store), ...own] : own;
}

/** Prompts and answers from the bridge's own log, for turns that Claude Code's transcript may lack. Turn 0 is a fork's past. */
export function recapOf(session: Session, from: number, to: number, store: Store): string | undefined {
  const told = exchanges(session, from, to, store).join('\n').slice(-MAX_CHARS);
  return told
    ? `Your record of this conversation may lack these earlier turns, given here without their tool calls and files:\n${told}`
    : undefined;
}
