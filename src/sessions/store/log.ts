import { BridgeError, messageOf } from '../../core/errors.ts';
import { type BridgeEvent, type EventBody, LOG_FORMAT } from '../../core/events.ts';
import { reduce, type SessionState } from '../../core/state.ts';
import { VERSION } from '../../core/version.ts';
import { parseRecord, readLines, type Shelf } from '../../system/shelf.ts';

const LOG = 'log.jsonl';
/** A cache of the state at some offset of the log, so that opening a long session does not read all of it. */
const CHECKPOINT = 'checkpoint.json';
const CHECKPOINT_EVERY_BYTES = 32 * 1024;
const REMEMBERED_POSITIONS = 64;

interface Checkpoint {
  version: string;
  size: number;
  state: SessionState;
}

/** One session's events, a line of JSON each, and the state that they add up to. */
export class Log {
  state?: SessionState;
  /** The length of the whole lines that `state` covers. */
  #size = 0;
  #checkpointed = 0;
  /** Events that the disk had no room for. They are written with the next. */
  #unsaved: BridgeEvent[] = [];
  /** Where the event after a given `seq` starts, for the places that readers are likely to ask for. */
  readonly #positions = new Map<number, number>();

  constructor(
    readonly sessionId: string,
    private readonly shelf: Shelf,
  ) {
    const checkpoint = parseRecord(shelf.read(CHECKPOINT).toString()) as Checkpoint | undefined;
    if (checkpoint?.version === VERSION && checkpoint.size <= shelf.size(LOG)) {
      this.state = checkpoint.state;
      this.#size = this.#checkpointed = checkpoint.size;
    }
  }

  get isSaved(): boolean {
    return this.#unsaved.length === 0;
  }

  /** Reads what another process has appended, and tells whether there was anything. */
  catchUp(): boolean {
    const before = this.#size;
    if (this.shelf.size(LOG) <= before) return false;
    for (const { text, end } of readLines(this.shelf, LOG, before)) {
      const event = this.#parse(text);
      if (event.seq !== (this.state?.seq ?? 0) + 1)
        throw this.#damaged(`event ${(this.state?.seq ?? 0) + 1} is missing`);
      try {
        this.state = reduce(this.state, event);
      } catch (error) {
        throw this.#damaged(messageOf(error));
      }
      this.#size = end;
    }
    return this.#size > before;
  }

  /** A crash in mid-write leaves part of a line, which the next event must not be joined to. */
  dropTornLine(): void {
    this.shelf.truncate(LOG, this.#size);
  }

  /** If the write fails, this throws. The events then count all the same, unless they are `revocable`. */
  append(bodies: EventBody[], revocable: boolean): void {
    const before = this.state;
    const at = new Date().toISOString();
    if (bodies[0]?.type === 'message.sent' && this.isSaved) this.#remember(before?.seq ?? 0, this.#size);
    for (const body of bodies) {
      const event = { seq: (this.state?.seq ?? 0) + 1, at, sessionId: this.sessionId, ...body };
      this.state = reduce(this.state, event);
      this.#unsaved.push(event);
    }
    try {
      this.flush();
    } catch (error) {
      if (revocable) {
        this.#unsaved.splice(-bodies.length);
        this.state = before;
      }
      throw error;
    }
  }

  flush(): void {
    if (this.isSaved) return;
    const lines = Buffer.from(this.#unsaved.map((event) => `${JSON.stringify(event)}\n`).join(''));
    try {
      this.shelf.append(LOG, lines);
    } catch (error) {
      this.dropTornLine();
      throw error;
    }
    this.#size += lines.length;
    this.#unsaved = [];
  }

  get needsCheckpoint(): boolean {
    return this.isSaved && this.#size - this.#checkpointed >= CHECKPOINT_EVERY_BYTES;
  }

  checkpoint(): void {
    // The session may have been removed by now.
    if (!this.state || !this.needsCheckpoint || this.shelf.size(LOG) < this.#size) return;
    const checkpoint: Checkpoint = { version: VERSION, size: this.#size, state: this.state };
    this.shelf.write(CHECKPOINT, Buffer.from(JSON.stringify(checkpoint)));
    this.#checkpointed = this.#size;
  }

  /** The events after `seq`, until they fill about `maxBytes`. */
  *after(seq: number, maxBytes = Infinity): Generator<BridgeEvent> {
    let reached = Math.max(0, ...[...this.#positions.keys()].filter((known) => known <= seq));
    let position = this.#positions.get(reached) ?? 0;
    let bytes = 0;
    for (const { text, end } of readLines(this.shelf, LOG, position)) {
      if (end > this.#size || bytes >= maxBytes) break;
      position = end;
      if (++reached <= seq) continue;
      bytes += text.length;
      yield this.#parse(text);
    }
    this.#remember(reached, position);
    if (position === this.#size) yield* this.#unsaved.filter((event) => event.seq > seq);
  }

  #remember(seq: number, position: number): void {
    this.#positions.set(seq, position);
    const [oldest = 0] = this.#positions.keys();
    if (this.#positions.size > REMEMBERED_POSITIONS) this.#positions.delete(oldest);
  }

  #parse(line: string): BridgeEvent {
    const event = parseRecord(line) as BridgeEvent | undefined;
    if (typeof event?.type !== 'string') throw this.#damaged('a line is not an event');
    if (event.type !== 'session.started' || event.format <= LOG_FORMAT) return event;
    const message = `Session ${this.sessionId} was stored in format ${event.format}, and this release reads up to ${LOG_FORMAT}.`;
    throw new BridgeError('session_unavailable', message, 'Upgrade claude-bridge.');
  }

  #damaged(why: string): BridgeError {
    const hint = `Start a new session. What it held is in state/sessions/${this.sessionId}/${LOG} in the bridge's folder.`;
    return new BridgeError('session_unavailable', `The log of session ${this.sessionId} is damaged: ${why}.`, hint);
  }
}
