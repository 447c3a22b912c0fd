import type { Handlers } from './handler.ts';

export interface CompletionMethods {}

export const COMPLETION_HANDLERS: Handlers<CompletionMethods> = {};
