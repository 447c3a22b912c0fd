import { type Block, type CompletionRequest, type Message, textOf } from '../../core/completion.ts';
import { BridgeError } from '../../core/errors.ts';

export interface History {
  system: string;
  /** User and assistant in turn, none of them empty. */
  messages: Message[];
}

function invalid(message: string, hint: string): BridgeError {
  return new BridgeError('invalid_input', message, hint);
}

function idsOf(message: Message | undefined, type: string, field: string): unknown[] {
  return (message?.content ?? []).filter((block) => block.type === type).map((block) => block[field]);
}

/** Claude Code would mend these by making up or dropping a result, without a word. */
function checkToolResults(messages: Message[]): void {
  const hint = 'Follow each message that calls tools with one result for each call.';
  for (let index = 0; index <= messages.length; index++) {
    const ids = idsOf(messages[index - 1], 'tool_use', 'id');
    const calls = new Set(ids);
    if (calls.size < ids.length) throw invalid('Two tool calls of one message have the same id.', 'Give each its own.');
    for (const id of idsOf(messages[index], 'tool_result', 'tool_use_id')) {
      if (!calls.delete(id)) throw invalid(`The tool result ${String(id)} answers no open call before it.`, hint);
    }
    if (calls.size > 0) throw invalid(`The tool call ${[...calls].join(', ')} has no result.`, hint);
  }
}

/** Some providers use one id again in every turn. The API refuses that, and Claude Code drops the later calls. */
function withUniqueIds(messages: Message[]): Message[] {
  const uses = new Map<unknown, number>();
  function renamed(block: Block): Block {
    if (block.type === 'tool_use') uses.set(block.id, (uses.get(block.id) ?? 0) + 1);
    const field = isResult(block) ? 'tool_use_id' : 'id';
    const count = uses.get(block[field]) ?? 0;
    return count > 1 ? { ...block, [field]: `${String(block[field])}_again${count}` } : block;
  }
  return messages.map(({ role, content }) => ({ role, content: content.map(renamed) }));
}

function isResult({ type }: Block): boolean {
  return type === 'tool_result';
}

/** The conversation as the Messages API wants it. Adding to the messages never changes what comes of the earlier ones. */
export function historyOf({ system = '', messages: given }: CompletionRequest): History {
  const instructions = [system];
  const messages: Message[] = [];
  let hasReply = false;
  for (const message of given) {
    // The API refuses blank text.
    let content = message.content.filter(({ type, text }) => type !== 'text' || text?.trim());
    if (content.length === 0) continue;
    hasReply ||= message.role === 'assistant';
    if (message.role === 'system') {
      const text = textOf(content, '\n\n');
      if (!hasReply) {
        instructions.push(text);
        continue;
      }
      // It stays in its place: a system prompt that grew would void the cache of the whole conversation.
      content = [{ type: 'text', text: `<system-reminder>\n${text}\n</system-reminder>` }];
    }
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const previous = messages.at(-1);
    if (previous?.role === role) previous.content.push(...content);
    else messages.push({ role, content });
  }
  for (const message of messages) message.content.sort((a, b) => Number(isResult(b)) - Number(isResult(a)));
  if (!messages.some(({ role }) => role === 'user'))
    throw invalid('The request has no user message with content.', 'Add one.');
  if (messages.at(-1)?.role === 'assistant' && given.findLast(({ role }) => role !== 'system')?.role === 'user')
    throw invalid('The last user message is empty.', 'Give it some text.');
  checkToolResults(messages);
  return { system: instructions.filter((text) => text.trim()).join('\n\n'), messages: withUniqueIds(messages) };
}
