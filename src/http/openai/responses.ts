// Responses: requests.
import { z } from 'zod';
import type { Block, Message } from '../../core/completion.ts';
import { isObject } from '../../core/json.ts';
import { parseRecord } from '../../system/shelf.ts';
import {
  contentOf,
  type Dialect,
  fields,
  jsonObject,
  parseBody,
  refused,
  tokenCount,
  withoutNulls,
} from '../api/dialect.ts';
import { blockAt, refuse } from '../api/media.ts';
import { thinkingBlock } from '../api/thinking-block.ts';
import {
  callId,
  callInput,
  effort,
  FILE,
  fileBlock,
  format,
  refusal,
  SHARED,
  sharedIgnored,
  sharedRequest,
  toolResult,
} from './parameters.ts';
import type { RecentItems } from './recent-items.ts';
import { ResponseEncoder } from './responses-encoder.ts';
import { KEEP_ALIVE } from './shapes.ts';

const content = contentOf<Block>(
  z.discriminatedUnion('type', [
    z
      .object({ type: z.enum(['input_text', 'output_text', 'text']), text: z.string() })
      .transform(({ text }) => ({ type: 'text', text })),
    z
      .object({ type: z.literal('input_image'), image_url: z.string() })
      .transform(({ image_url: url }, context) => blockAt(url, 'image', context)),
    z.object({ type: z.literal('input_file'), ...FILE }).transform(fileBlock),
    refusal,
  ]),
);

const item = z.discriminatedUnion('type', [
  z
    .object({ type: z.literal('message'), role: z.enum(['user', 'assistant', 'system', 'developer']), content })
    .transform(({ role, content }): Message => ({ role: role === 'developer' ? 'system' : role, content })),
  z
    .object({ type: z.literal('function_call'), call_id: callId, name: z.string(), arguments: callInput })
    .transform(({ call_id: id, name, arguments: input }): Message => ({
      role: 'assistant',
      content: [{ type: 'tool_use', id, name, input }],
    })),
  z
    .object({ type: z.literal('function_call_output'), call_id: callId, output: content })
    .transform(({ call_id: id, output }): Message => ({ role: 'user', content: [toolResult(id, output)] })),
  z.object({ type: z.literal('reasoning'), encrypted_content: z.string().default('') }).transform((given): Message => {
    // Another provider's reasoning means nothing to Claude.
    const { data } = thinkingBlock.safeParse(parseRecord(Buffer.from(given.encrypted_content, 'base64').toString()));
    return { role: 'assistant', content: data ? [data] : [] };
  }),
  z
    .object({ type: z.literal('item_reference') })
    .transform((_given, context) =>
      refuse(context, 'refers to an item that is not kept. Send whole items, with store: false'),
    ),
]);

const NO_STATE = 'no conversation is kept, so send all of it as input';

const BODY = SHARED.extend({
  input: z.array(item, 'must be a string or a list of items'),
  instructions: z.string().optional(),
  max_output_tokens: tokenCount.optional(),
  reasoning: fields({ effort: effort.optional(), summary: z.string().optional() }).optional(),
  text: fields({ format: format.optional() }).optional(),
  include: z.array(z.string()).default([]),
  metadata: jsonObject.optional(),
  previous_response_id: refused(NO_STATE),
  conversation: refused(NO_STATE),
  prompt: refused('no prompts are kept, so send instructions'),
  background: refused('a reply is not kept to be fetched later', (value) => value === false),
});

/** The input as a list of whole items, each with its type. */
function itemsOf(input: unknown, recent: RecentItems): unknown {
  if (typeof input === 'string') return [{ type: 'message', role: 'user', content: input }];
  if (!Array.isArray(input)) return input;
  return input.map(withoutNulls).map((given) => {
    if (!isObject(given)) return given;
    const { type = given.id && !given.role ? 'item_reference' : 'message', id } = given;
    return (type === 'item_reference' && recent.get(String(id))) || { ...given, type };
  });
}

export function responsesDialect(recent: RecentItems): Dialect {
  return {
    thinkingParameter: 'reasoning.effort',
    keepAlive: KEEP_ALIVE,
    decode(body) {
      const whole = isObject(body) ? { ...body, input: itemsOf(body.input, recent) } : body;
      const { params, ignored } = parseBody(BODY, whole);
      const { reasoning, text, include } = params;
      const request = sharedRequest(params, { effort: reasoning?.effort, format: text?.format });
      if (reasoning?.summary) request.thinking ??= { type: 'adaptive', display: 'summarized' };
      return {
        request: {
          ...request,
          system: params.instructions,
          messages: params.input,
          maxTokens: params.max_output_tokens,
        },
        ignored: [
          ...ignored,
          ...sharedIgnored(params),
          ...(include.some((name) => name !== 'reasoning.encrypted_content') ? ['include'] : []),
        ],
        encoder: new ResponseEncoder(body as Record<string, unknown>, params.store === false ? undefined : recent),
      };
    },
  };
}
