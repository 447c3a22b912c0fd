// One reply of the model, with no session and none of Claude Code's tools. The shapes follow the Messages API.
import type { Effort } from './models.ts';
import type { JsonSchema } from './json.ts';

export interface Block {
  type: string;
  text?: string;
  [field: string]: unknown;
}

export interface Message {
  role: 'user' | 'assistant';
  content: Block[];
}

export interface CompletionRequest {
  /** A name that is not Claude's gets the default model. */
  model?: string;
  system?: string;
  messages: Message[];
  maxTokens?: number;
  effort?: Effort;
  /** The reply's text is JSON under this schema. */
  schema?: JsonSchema;
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
}

export interface Completion {
  id: string;
  /** The model that answered. */
  model: string;
  content: Block[];
  stopReason: string;
  usage: Usage;
  costUsd: number;
}
