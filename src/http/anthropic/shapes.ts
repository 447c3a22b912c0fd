import type { ModelListing } from '../../core/completion.ts';
import { BridgeError } from '../../core/errors.ts';
import type { Failure } from '../api/failure.ts';

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

/** The official client's tool runner first asks the server to keep the conversation. On this error it keeps it itself. */
export class NoThreads extends BridgeError {
  readonly details = { error_code: 'thread_unsupported_request', unsupported: ['thread'] };

  constructor() {
    super('invalid_input', 'thread is not supported: no conversation is kept.', 'Send all of it as messages.');
  }
}

export function anthropicError({ status, message, cause }: Failure): { status: number; body: object } {
  const details = cause instanceof NoThreads ? cause.details : undefined;
  return { status, body: { type: 'error', error: { type: ERROR_TYPES[status] ?? 'api_error', message, details } } };
}

/** Claude Code knows no release dates, and the epoch is the API's word for that. */
export function anthropicModel({ id, name }: ModelListing['models'][number]): object {
  return { type: 'model', id, display_name: name, created_at: '1970-01-01T00:00:00Z' };
}

export function anthropicModels(models: ModelListing['models']): object {
  return { data: models.map(anthropicModel), has_more: false, first_id: models[0]?.id, last_id: models.at(-1)?.id };
}
