// The Messages API: replies.
import type { Completion, ReplyBlock, ReplyEvent, ReplyHead } from '../../core/completion.ts';
import { parseRecord } from '../../system/shelf.ts';
import { type Encoder, sse } from '../api/dialect.ts';
import type { Failure } from '../api/failure.ts';
import { anthropicError } from './shapes.ts';

function event(type: string, fields: object = {}): string {
  return sse({ type, ...fields }, type);
}

function message({ id, model, usage }: ReplyHead, content: object[]): object {
  return { id, type: 'message', role: 'assistant', model, content, stop_reason: null, stop_sequence: null, usage };
}

function ending({ stopReason, stopSequence, stopDetails = null }: Completion): object {
  return { stop_reason: stopReason, stop_sequence: stopSequence, stop_details: stopDetails };
}

function wholeBlock({ json, ...block }: ReplyBlock): object {
  return json === undefined ? block : { ...block, input: parseRecord(json) ?? {} };
}

export class MessageEncoder implements Encoder {
  #index = -1;

  whole(completion: Completion): object {
    return { ...message(completion, completion.content.map(wholeBlock)), ...ending(completion) };
  }

  event(update: ReplyEvent): string {
    if (update.type === 'start') return event('message_start', { message: message(update, []) });
    if (update.type === 'delta') return event('content_block_delta', { index: this.#index, delta: update.delta });
    return this.#endBlock() + event('content_block_start', { index: ++this.#index, content_block: update.block });
  }

  finish(completion: Completion): string {
    const last = event('message_delta', { delta: ending(completion), usage: completion.usage });
    return this.#endBlock() + last + event('message_stop');
  }

  fail(failure: Failure): string {
    return sse(anthropicError(failure).body, 'error');
  }

  #endBlock(): string {
    return this.#index < 0 ? '' : event('content_block_stop', { index: this.#index });
  }
}
