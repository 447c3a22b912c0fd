import { reduceTurn, type TurnState } from '../../core/state.ts';
import type { Session } from '../store/session.ts';
import type { Store } from '../store/store.ts';

const MAX_CHARS = 400_000;

function exchanges(session: Session, turns: number, store: Store): string[] {
  const prompts = new Map<number, string>();
  const states = new Map<number, TurnState | undefined>();
  for (const event of session.events(0)) {
    if (!('turn' in event) || event.turn > turns) continue;
    if (event.type === 'message.sent') prompts.set(event.turn, event.text);
    states.set(event.turn, reduceTurn(states.get(event.turn), event));
  }
  const own = [...states.values()].flatMap((turn) => {
    if (!turn || (turn.status === 'cancelled' && !turn.startedAt)) return [];
    const answer = turn.json === undefined ? turn.text : JSON.stringify(turn.json);
    return [`<user>\n${prompts.get(turn.turn)}\n</user>\n<you status="${turn.status}">\n${answer}\n</you>`];
  });
  const { forkOf } = session.state;
  const hasParent = forkOf && store.summaryOf(forkOf.sessionId);
  return hasParent ? [...exchanges(store.get(forkOf.sessionId), forkOf.turns, store), ...own] : own;
}

/** The earlier prompts and answers from the bridge's own log, for when Claude Code's transcript is gone. */
export function recapOf(session: Session, turns: number, store: Store): string | undefined {
  const told = exchanges(session, turns, store).join('\n').slice(-MAX_CHARS);
  return told
    ? `This conversation began earlier. These were its prompts and your answers, without tool calls or files:\n${told}`
    : undefined;
}
