// What the replies of OpenAI's two APIs share.
import type { ModelListing, Usage } from '../../core/completion.ts';
import type { ErrorCode } from '../../core/errors.ts';
import type { Failure } from '../api/failure.ts';

export const KEEP_ALIVE = ': keep-alive\n\n';

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'insufficient_quota',
  403: 'permission_error',
  429: 'rate_limit_error',
};

/** The codes that clients act on. The others are the bridge's own. */
const CODES: Partial<Record<ErrorCode, string>> = {
  prompt_too_long: 'context_length_exceeded',
  rate_limited: 'rate_limit_exceeded',
  budget_exceeded: 'insufficient_quota',
  billing: 'insufficient_quota',
};

export interface OpenaiError {
  message: string;
  type: string;
  param: null;
  code: string;
}

export function openaiError({ status, code, message }: Failure): { status: number; body: { error: OpenaiError } } {
  const type = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'server_error');
  const error = { message, type, param: null, code: status === 401 ? 'invalid_api_key' : (CODES[code] ?? code) };
  return { status: status === 529 ? 503 : status, body: { error } };
}

export function openaiModel({ id }: ModelListing['models'][number]): object {
  return { id, object: 'model', created: 0, owned_by: 'anthropic' };
}

export function openaiModels(models: ModelListing['models']): object {
  return { object: 'list', data: models.map(openaiModel) };
}

/** OpenAI counts cached tokens as a part of the input, and Anthropic beside it. */
export function usageOf(usage: Usage, inputName: string, outputName: string): object {
  const { cache_read_input_tokens: read, cache_creation_input_tokens: written, output_tokens: output } = usage;
  const input = usage.input_tokens + read + written;
  return {
    [`${inputName}_tokens`]: input,
    [`${outputName}_tokens`]: output,
    total_tokens: input + output,
    [`${inputName}_tokens_details`]: { cached_tokens: read, cache_write_tokens: written },
    [`${outputName}_tokens_details`]: { reasoning_tokens: usage.output_tokens_details?.thinking_tokens ?? 0 },
  };
}

/** Why a reply is not whole, if it is not. */
export function shortfallOf(stopReason: string): 'length' | 'content_filter' | undefined {
  if (stopReason === 'refusal') return 'content_filter';
  return stopReason === 'max_tokens' || stopReason === 'model_context_window_exceeded' ? 'length' : undefined;
}

export function nowInSeconds(): number {
  return Math.floor(Date.now() / 1000);
}
