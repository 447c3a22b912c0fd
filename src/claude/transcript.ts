import type {
  ModelUsage,
  SDKAssistantMessage,
  SDKMessage,
  SDKPartialAssistantMessage,
  SDKResultMessage,
  SDKSystemMessage,
} from '@anthropic-ai/claude-agent-sdk/core';
import type { Conversation, Todo, TurnEventBody, Usage } from '../core/events.ts';
import { roundUsd } from '../core/state.ts';
import { isTooLong, type ModelFailure } from './failures.ts';
import { ToolActivity } from './tool-activity.ts';

/** What Claude Code has said during one turn. It reads each message once and emits the events that follow from it. */
export class Transcript {
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
  readonly tools: ToolActivity;
  /** The cost in the results so far. */
  costUsd = 0;
  /** The replies of the main conversation, subagents not counted. */
  replies = 0;
  text = '';
  /** Why the newest result is an error. */
  failure?: ModelFailure;
  conversation?: Conversation;
  /** The newest reply ran into the output limit, so the next one continues its text. */
  wasCut = false;

  model?: string;
  #replyId?: string;
  #errorKind?: SDKAssistantMessage['error'];
  #textBeforeReply = '';
  #replyHasText = false;

  constructor(
    cwd: string,
    todos: Todo[],
    private readonly emit: (event: TurnEventBody) => void,
  ) {
    this.tools = new ToolActivity(cwd, todos, emit);
  }

  read(message: SDKMessage): void {
    if (message.type === 'stream_event' && message.parent_tool_use_id === null) this.#streamed(message);
    else if (message.type === 'assistant') this.#assistant(message);
    else if (message.type === 'user' && !('isReplay' in message)) {
      this.#passed(message);
      this.tools.results(message);
    } else if (message.type === 'result') this.#result(message);
    else if (message.type === 'system') this.#system(message);
  }

  #notice(notice: string): void {
    this.emit({ type: 'agent.progress', notice });
  }

  #system(message: Extract<SDKMessage, { type: 'system' }>): void {
    if (message.subtype === 'init') this.#started(message);
    else if (message.subtype === 'api_retry') {
      this.emit({ type: 'agent.progress', activity: `Retrying after ${message.error_status ?? 'a connection error'}` });
    } else if (message.subtype === 'status' && message.status === 'compacting') {
      this.emit({ type: 'agent.progress', activity: 'Compacting the conversation' });
    } else if (message.subtype === 'model_refusal_fallback') {
      this.#notice(`${message.original_model} declined, so Claude Code switched to ${message.fallback_model}.`);
    }
  }

  #started({ session_id: id, mcp_servers: servers }: SDKSystemMessage): void {
    if (this.conversation) return;
    this.conversation = { id };
    this.emit({ type: 'agent.progress', activity: 'Thinking', conversation: this.conversation });
    for (const { name, status } of servers) {
      if (status === 'failed') this.#notice(`The MCP server "${name}" failed to start, so Claude lacked its tools.`);
      if (status === 'pending') this.#notice(`The MCP server "${name}" was still starting when the turn began.`);
      if (status === 'needs-auth')
        this.#notice(`The MCP server "${name}" needs a login: run \`claude-bridge mcp-login\` with its config.`);
    }
  }

  #streamed({ event }: SDKPartialAssistantMessage): void {
    if (event.type === 'message_start') {
      this.#answeredBy(event.message.model);
      this.#textBeforeReply = this.wasCut ? this.text : '';
      this.#replyHasText = this.wasCut;
      this.wasCut = false;
    } else if (event.type === 'content_block_delta' && event.delta.type === 'text_delta') {
      const { text } = event.delta;
      this.text = this.#replyHasText ? this.text + text : text;
      this.emit({ type: 'agent.delta', text, ...(!this.#replyHasText && { fresh: true }) });
      this.#replyHasText = true;
    } else if (event.type === 'message_delta') {
      this.wasCut = event.delta.stop_reason === 'max_tokens';
    }
  }

  #answeredBy(model: string): void {
    if (model === this.model) return;
    this.model = model;
    this.emit({ type: 'agent.progress', model });
  }

  #assistant(message: SDKAssistantMessage): void {
    this.tools.calls(message);
    if (message.parent_tool_use_id !== null) return;
    this.#errorKind = message.error;
    if (message.error) return;
    if (message.message.id !== this.#replyId && !message.aborted) this.replies++;
    this.#replyId = message.message.id;
    this.#passed(message);
    if (message.message.model !== '<synthetic>') this.#answeredBy(message.message.model);
  }

  #passed({ uuid, parent_tool_use_id: parent }: { uuid?: string; parent_tool_use_id: string | null }): void {
    if (parent === null && uuid && this.conversation) this.conversation = { ...this.conversation, lastMessage: uuid };
  }

  #result(result: SDKResultMessage): void {
    // The documented totals run on across turns, resumes and forks. This field has only what is new.
    const spent = (result as { model_usage_since_last_result?: Record<string, ModelUsage> })
      .model_usage_since_last_result;
    for (const used of Object.values(spent ?? {})) {
      this.costUsd = roundUsd(this.costUsd + used.costUSD);
      this.usage.inputTokens += used.inputTokens;
      this.usage.outputTokens += used.outputTokens;
      this.usage.cacheReadTokens += used.cacheReadInputTokens;
      this.usage.cacheWriteTokens += used.cacheCreationInputTokens;
    }
    const kind = isTooLong(result) ? 'prompt_too_long' : result.stop_reason === 'refusal' ? 'refusal' : this.#errorKind;
    if (result.subtype !== 'success') {
      this.failure = { kind, text: result.errors.join(' ') || result.subtype };
    } else if (result.is_error) {
      this.failure = { kind, status: result.api_error_status, text: result.result };
    } else {
      this.failure = undefined;
      // The result holds only the last block of the last reply; the stream has all of the message.
      if (!this.text.trimEnd().endsWith(result.result.trim())) {
        this.text = this.#textBeforeReply + result.result;
      }
    }
  }
}
