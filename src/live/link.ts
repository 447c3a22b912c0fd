import { randomUUID } from 'node:crypto';
import type { Command } from '../../plugin/hooks/protocol.js';
import { abortable, deferred, within } from '../core/async.ts';

/** How long a request is held before the terminal is told to ask again. */
export const HOLD_SECONDS = 20;
const SILENCE_MS = 10_000;

/** One connection of a terminal. A command is handed over once; if that may have failed, the link is closed. */
export class Link {
  readonly id = randomUUID();
  readonly #closing = new AbortController();
  readonly #commands: Command[] = [];
  #news = deferred();
  #heardAt = Date.now();
  #isPolling = false;

  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  /** As when the terminal is suspended, or its plugin was reloaded. */
  get isSilent(): boolean {
    return !this.#isPolling && Date.now() - this.#heardAt > SILENCE_MS;
  }

  send(command: Command): void {
    this.#commands.push(command);
    this.#news.resolve();
  }

  async poll(): Promise<Command[]> {
    this.#isPolling = true;
    try {
      if (this.#commands.length === 0) await abortable(within(HOLD_SECONDS, this.#news.promise), this.closed);
      this.#news = deferred();
      return this.#commands.splice(0);
    } finally {
      this.#isPolling = false;
      this.#heardAt = Date.now();
    }
  }

  close(): void {
    this.#closing.abort(new Error('The link is closed.'));
  }
}
