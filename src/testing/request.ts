export interface ContentBlock {
  type: string;
  text?: string;
  content?: string | ContentBlock[];
  is_error?: boolean;
  [field: string]: unknown;
}

export interface MessagesBody {
  model: string;
  max_tokens: number;
  stream?: boolean;
  system?: string | ContentBlock[];
  messages: { role: string; content: string | ContentBlock[] }[];
  tools?: { name: string; type?: string; [field: string]: unknown }[];
  [field: string]: unknown;
}

/** One request that reached the scripted model. */
export interface ModelRequest {
  body: MessagesBody;
  /** The body as it was sent. */
  raw: string;
  headers: Record<string, string | string[] | undefined>;
  /** The newest text that the user sent, without Claude Code's reminders. */
  prompt: string;
  /** The names of the tools on offer. */
  tools: string[];
  /** What the tools of the previous reply returned; empty when the request starts a turn. */
  toolResults: { text: string; isError: boolean }[];
  /** How many replies the model has given since `prompt`. */
  step: number;
  /** Whether the client hung up before the reply was complete. */
  aborted: boolean;
}

function blocksOf(content: string | ContentBlock[] | undefined): ContentBlock[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
}

function typedText(content: string | ContentBlock[]): string | undefined {
  return blocksOf(content).findLast(({ text }) => text && !text.startsWith('<system-reminder>'))?.text;
}

export function readRequest(raw: string, headers: ModelRequest['headers']): ModelRequest {
  const body = JSON.parse(raw) as MessagesBody;
  const promptAt = body.messages.findLastIndex(({ role, content }) => role === 'user' && typedText(content));
  const lastReplyAt = body.messages.findLastIndex(({ role }) => role === 'assistant');
  return {
    body,
    raw,
    headers,
    prompt: typedText(body.messages[promptAt]?.content ?? '') ?? '',
    tools: (body.tools ?? []).map(({ name }) => name),
    toolResults: body.messages
      .slice(lastReplyAt + 1)
      .flatMap(({ content }) => blocksOf(content))
      .filter(({ type }) => type === 'tool_result')
      .map((result) => ({
        text: blocksOf(result.content)
          .map(({ text }) => text ?? '')
          .join('\n'),
        isError: result.is_error === true,
      })),
    step: body.messages.slice(promptAt + 1).filter(({ role }) => role === 'assistant').length,
    aborted: false,
  };
}
