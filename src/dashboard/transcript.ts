import {
  type BridgeEvent,
  type InputAnswer,
  type InputRequest,
  isFinal,
  type Source,
  type ToolEvent,
} from '../core/events.ts';
import { reduce, reduceTurn, type SessionState, type TurnState } from '../core/state.ts';

export type Entry = { seq: number; turn: number } & (
  | { kind: 'prompt'; text: string; files: string[] }
  | { kind: 'text' | 'notice' | 'json'; text: string }
  | { kind: 'tool'; call: ToolEvent }
  | { kind: 'answer'; request: InputRequest; answer: InputAnswer }
  | { kind: 'sources'; sources: Source[] }
  | { kind: 'outcome'; state: TurnState }
);

interface Turn {
  state: TurnState;
  entries: Entry[];
}

type TurnEvent = Extract<BridgeEvent, { turn: number }>;

function addText({ entries }: Turn, { seq, turn }: TurnEvent, text: string, continues: boolean): void {
  const last = entries.at(-1);
  if (continues && last?.kind === 'text') last.text += text;
  else if (text) entries.push({ kind: 'text', seq, turn, text });
}

/** `turn.state` is still as it was before the event. */
function record(turn: Turn, event: TurnEvent, next: TurnState): void {
  const { entries, state } = turn;
  const place = { seq: event.seq, turn: event.turn };
  switch (event.type) {
    case 'message.sent':
      return void entries.push({ ...place, kind: 'prompt', text: event.text, files: event.files ?? [] });
    case 'agent.progress':
      if (next.notices.length > state.notices.length)
        entries.push({ ...place, kind: 'notice', text: event.notice ?? '' });
      return;
    case 'agent.delta':
      return addText(turn, event, event.text, !event.fresh);
    case 'tool.event': {
      const begun = entries.findLast((entry) => entry.kind === 'tool' && entry.call.toolUseId === event.toolUseId);
      if (begun?.kind === 'tool') begun.call = event;
      else entries.push({ ...place, kind: 'tool', call: event });
      return;
    }
    case 'input.requested':
      return;
    case 'input.resolved': {
      const request = state.pending.find(({ requestId }) => requestId === event.requestId);
      if (request) entries.push({ ...place, kind: 'answer', request, answer: event });
      return;
    }
    case 'agent.reply': {
      const wasStreamed = event.text.startsWith(state.text.trim());
      if (event.json !== undefined) entries.push({ ...place, kind: 'json', text: JSON.stringify(event.json, null, 2) });
      else
        addText(
          turn,
          event,
          wasStreamed ? event.text.slice(state.text.trim().length).trimEnd() : event.text,
          wasStreamed,
        );
      if (event.sources?.length) entries.push({ ...place, kind: 'sources', sources: event.sources });
      return;
    }
    case 'agent.done':
      return void entries.push({ ...place, kind: 'outcome', state: next });
  }
}

/** A session's events as things to read. A turn keeps its own together, although a queued one's prompt comes early. */
export class Transcript {
  state?: SessionState;
  readonly #turns = new Map<number, Turn>();

  add(event: BridgeEvent): void {
    this.state = reduce(this.state, event);
    if (!('turn' in event)) return;
    const known = this.#turns.get(event.turn);
    const next = reduceTurn(known?.state, event);
    if (!next || next === known?.state) return;
    const turn = known ?? { state: next, entries: [] };
    record(turn, event, next);
    turn.state = next;
    this.#turns.set(event.turn, turn);
  }

  get entries(): Entry[] {
    return [...this.#turns.values()].flatMap(({ entries }) => entries);
  }

  isOver(turn: number): boolean {
    return isFinal(this.#turns.get(turn)?.state.status ?? 'completed');
  }
}
