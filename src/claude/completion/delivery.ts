// How a planned call gets into Claude Code. Its own system blocks and metadata are never touched.
import { randomUUID } from 'node:crypto';
import { type Block, isThinking, type Message } from '../../core/completion.ts';
import { BridgeError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import type { Environment } from '../../core/settings.ts';
import { parseRecord } from '../../system/shelf.ts';
import type { CallPlan } from './plan.ts';

/** With a longer variable in its environment, Claude Code could not start the programs that fetch its credentials. */
const VARIABLE_BYTES = process.platform === 'win32' ? 32_000 : 130_000;

export interface Delivery {
  /** The value of `CLAUDE_CODE_EXTRA_BODY`, which a started process can be given. */
  extraBody: string;
  prompt: Block[];
  /** A conversation that does not fit in that variable. It takes a new process, which resumes this. */
  transcript?: { jsonl: string; lastMessage: string };
  /** The tools do not fit either. */
  listsTools?: boolean;
}

/** Marks the end of the conversation for the prompt cache, as Claude Code does with its own. */
function withCacheMark(messages: Message[]): Message[] {
  const last = messages.at(-1);
  const block = last?.content.at(-1);
  if (!last || !block || isThinking(block)) return messages;
  const content = last.content.with(-1, { ...block, cache_control: { type: 'ephemeral' } });
  return messages.with(-1, { ...last, content });
}

function isLinked({ source, content }: Block): boolean {
  return (isObject(source) && source.type === 'url') || (Array.isArray(content) && (content as Block[]).some(isLinked));
}

function tooLongFor(what: string, hint: string): BridgeError {
  return new BridgeError('invalid_input', `A request of more than ${VARIABLE_BYTES / 1000} KB cannot ${what}.`, hint);
}

function transcriptOf(messages: Message[], modelId: string): Delivery['transcript'] {
  const shared = { sessionId: randomUUID(), timestamp: new Date().toISOString() };
  let lastMessage: string | null = null;
  const lines = messages.map((given) => {
    // Claude Code drops the thinking of a reply that names another model.
    const message = given.role === 'assistant' ? { ...given, id: `msg_${randomUUID()}`, model: modelId } : given;
    const parentUuid = lastMessage;
    lastMessage = randomUUID();
    return `${JSON.stringify({ type: given.role, uuid: lastMessage, parentUuid, ...shared, message })}\n`;
  });
  return lastMessage === null ? undefined : { jsonl: lines.join(''), lastMessage };
}

function byTranscript({ messages, modelId }: CallPlan): Pick<Delivery, 'prompt' | 'transcript'> {
  const last = messages.at(-1);
  if (last?.role !== 'user') throw tooLongFor('end with an assistant message', 'End it with a user message.');
  // A prompt's images are re-encoded and a transcript's are not, so the next turn would differ from this one.
  // But a transcript's links are dropped.
  const isPrompt = last.content.some(isLinked);
  const stored = isPrompt ? messages.slice(0, -1) : messages;
  if (stored.some(({ content }) => content.some(isLinked)))
    throw tooLongFor('have an image or file by URL in an earlier message', 'Send its content as base64.');
  return { prompt: isPrompt ? last.content : [], transcript: transcriptOf(stored, modelId) };
}

/** `env` is Claude Code's, where the person may have fields of their own. */
export function deliveryOf(plan: CallPlan, env: Environment): Delivery {
  const { tools, messages } = plan;
  const personal = parseRecord(env.CLAUDE_CODE_EXTRA_BODY ?? '');
  const fitted = (more: object): string | undefined => {
    const json = JSON.stringify({ ...(isObject(personal) && personal), ...plan.fields, ...more });
    return Buffer.byteLength(json) <= VARIABLE_BYTES ? json : undefined;
  };

  const isCached = !/^(?:1|true|yes|on)$/i.test(env.DISABLE_PROMPT_CACHING ?? '');
  const whole = fitted({ tools, messages: isCached ? withCacheMark(messages) : messages });
  if (whole) {
    // Claude Code derives its attribution line from the first text of the conversation, so it is given the true one.
    const first = messages.find(({ role }) => role === 'user')?.content.find(({ type }) => type === 'text');
    return { extraBody: whole, prompt: [{ type: 'text', text: first?.text ?? '.' }] };
  }
  const withTools = fitted({ tools });
  const extraBody = withTools ?? fitted({});
  if (extraBody) return { extraBody, ...byTranscript(plan), listsTools: !withTools };
  const message = `The output schema and stop sequences have more than ${VARIABLE_BYTES / 1000} KB.`;
  throw new BridgeError('invalid_input', message, 'Shorten them.');
}
