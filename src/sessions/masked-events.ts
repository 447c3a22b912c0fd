import { isDeepStrictEqual } from 'node:util';
import type { TurnEventBody } from '../core/events.ts';
import { MASK_NOTICE, type Masker } from '../core/secrets.ts';

/** Masks a turn's events on their way to the log. A secret may be spread over several deltas. */
export class MaskedEvents {
  #held = '';
  #isFresh = false;
  #hasTold = false;

  constructor(
    private readonly masker: Masker,
    private readonly write: (event: TurnEventBody) => void,
  ) {}

  emit(event: TurnEventBody): void {
    if (event.type === 'agent.delta') {
      if (event.fresh) this.#release(this.#held.length);
      this.#isFresh ||= event.fresh === true;
      this.#held += event.text;
      return this.#release(this.masker.settledLength(this.#held));
    }
    if (event.type !== 'agent.progress') this.#release(this.#held.length);
    const masked = this.masker.deep(event);
    if (event.type === 'agent.reply' && !isDeepStrictEqual(masked, event)) this.#tell();
    this.write(masked);
  }

  #release(length: number): void {
    if (length === 0) return;
    const plain = this.#held.slice(0, length);
    const text = this.masker.text(plain);
    this.#held = this.#held.slice(length);
    if (text !== plain) this.#tell();
    this.write({ type: 'agent.delta', text, ...(this.#isFresh && { fresh: true }) });
    this.#isFresh = false;
  }

  #tell(): void {
    if (!this.#hasTold) this.write({ type: 'agent.progress', notice: MASK_NOTICE });
    this.#hasTold = true;
  }
}
