import type { Completion, CompletionRequest } from '../core/completion.ts';
import { BridgeError } from '../core/errors.ts';
import type { Handlers } from './handler.ts';

export interface CompletionMethods {
  complete: { params: CompletionRequest; result: Completion; update: unknown };
}

export const COMPLETION_HANDLERS: Handlers<CompletionMethods> = {
  complete: () =>
    Promise.reject(new BridgeError('service_unavailable', 'This build has no completions.', 'Use `ask`.')),
};
