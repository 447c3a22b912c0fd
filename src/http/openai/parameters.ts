// What the requests of OpenAI's two APIs share.
import { z } from 'zod';
import type { Block, CompletionRequest, ToolChoice } from '../../core/completion.ts';
import { EFFORTS } from '../../core/models.ts';
import { isObject } from '../../core/json.ts';
import { hashOf } from '../../system/hash.ts';
import { parseRecord } from '../../system/shelf.ts';
import { fields, jsonObject, refused, withoutNulls } from '../api/dialect.ts';
import { blockAt, mediaBlock, refuse } from '../api/media.ts';

/** Chat Completions nests under the name of a type what Responses has beside it: `{type: 'function', function: {…}}`. */
function flattened<Output>(schema: z.ZodType<Output>): z.ZodType<Output> {
  return z.preprocess((value) => {
    if (!isObject(value)) return value;
    const inner = value[String(value.type)];
    return withoutNulls(isObject(inner) ? { ...value, ...inner, type: value.type } : value);
  }, schema);
}

const functionType = z.literal('function', 'must be function: only tools that the client runs are supported');
const namedFunction = z.object({ type: functionType, name: z.string().min(1) });

const tool = flattened(
  namedFunction.extend({
    description: z.string().optional(),
    parameters: jsonObject.optional(),
    strict: z.boolean().optional(),
  }),
);

const toolChoice = z.union(
  [
    z.enum(['auto', 'none', 'required']),
    flattened(namedFunction),
    flattened(
      z.object({
        type: z.literal('allowed_tools'),
        mode: z.enum(['auto', 'required']),
        tools: z.array(flattened(namedFunction)),
      }),
    ),
  ],
  'must be auto, none, required, a function or allowed_tools',
);

export const effort = z.enum(['none', 'minimal', ...EFFORTS]);

export const format = flattened(
  z.discriminatedUnion('type', [
    z.object({ type: z.enum(['text', 'json_object']) }),
    z.object({
      type: z.literal('json_schema'),
      schema: jsonObject.optional(),
      description: z.string().optional(),
      strict: z.boolean().optional(),
    }),
  ]),
);

export const SHARED = z.object({
  model: z.string().optional(),
  stream: z.boolean().optional(),
  stream_options: fields({ include_usage: z.boolean().optional() }).optional(),
  temperature: z.number().min(0).max(2).optional(),
  top_p: z.number().min(0).max(1).optional(),
  top_k: z.number().int().min(0).optional(),
  tools: z.array(tool).optional(),
  tool_choice: toolChoice.optional(),
  parallel_tool_calls: z.boolean().optional(),
  store: z.boolean().optional(),
  top_logprobs: refused('Claude gives no probabilities', (value) => value === 0),
});

type Shared = z.output<typeof SHARED>;

function choiceOf({ tool_choice: choice = 'auto', parallel_tool_calls: isParallel }: Shared): ToolChoice | undefined {
  if (choice === 'none') return { type: 'none' };
  const single = isParallel === false ? { disable_parallel_tool_use: true } : undefined;
  if (typeof choice === 'object' && choice.type === 'function') return { type: 'tool', name: choice.name, ...single };
  if ((typeof choice === 'object' ? choice.mode : choice) === 'required') return { type: 'any', ...single };
  return single && { type: 'auto', ...single };
}

function formatOf(given: z.output<typeof format> | undefined): CompletionRequest['format'] {
  if (given?.type !== 'json_schema') return given?.type === 'json_object' ? {} : undefined;
  const { schema, description, strict } = given;
  return { schema: schema && { ...(description && { description }), ...schema }, strict };
}

export function sharedRequest(
  params: Shared,
  asked: { effort?: z.output<typeof effort>; format?: z.output<typeof format> },
): Omit<CompletionRequest, 'messages'> {
  const { model, stream, temperature, top_p, top_k, tool_choice: choice } = params;
  const allowed = typeof choice === 'object' && choice.type === 'allowed_tools' ? choice.tools : undefined;
  const level = EFFORTS.find((known) => known === asked.effort);
  return {
    model,
    stream,
    sampling: { temperature, top_p, top_k },
    tools: params.tools
      ?.filter((offered) => allowed?.some(({ name }) => name === offered.name) ?? true)
      .map(({ name, description, parameters = { properties: {} } }) => ({
        name,
        description,
        input_schema: parameters.type ? parameters : { type: 'object', ...parameters },
      })),
    toolChoice: choiceOf(params),
    effort: asked.effort && (level ?? 'low'),
    thinking: asked.effort && (level ? { type: 'adaptive', display: 'summarized' } : { type: 'disabled' }),
    format: formatOf(asked.format),
  };
}

export function sharedIgnored({ tools = [], store }: Shared): string[] {
  return [...(tools.some(({ strict }) => strict) ? ['tools.strict'] : []), ...(store ? ['store'] : [])];
}

/** Other providers' ids have characters that the Messages API refuses. */
export const callId = z.string().transform((id) => (/^[\w-]+$/.test(id) ? id : `call_${hashOf(id)}`));

export const callInput = z.string().transform((json, context) => {
  const input = json.trim() ? parseRecord(json) : {};
  return isObject(input) ? input : refuse(context, 'must be a JSON object, written as a string');
});

export const FILE = {
  file_data: z.string().optional(),
  file_url: z.string().optional(),
  filename: z.string().optional(),
};

export function fileBlock(file: z.output<z.ZodObject<typeof FILE>>, context: z.RefinementCtx): Block {
  const { file_data: data, file_url: url = data, filename: title } = file;
  if (url === undefined) return refuse(context, 'needs file_data: there are no stored files');
  const block = url === data && !data.includes(':') ? mediaBlock(data, '', context) : blockAt(url, 'document', context);
  return block.type === 'document' && title ? { ...block, title } : block;
}

export const refusal = z
  .object({ type: z.literal('refusal'), refusal: z.string() })
  .transform(({ refusal: text }): Block => ({ type: 'text', text }));

export function toolResult(id: string, content: Block[]): Block {
  const [only, ...more] = content;
  const isPlain = more.length === 0 && (!only || only.type === 'text');
  const blocks = content.filter(({ type, text }) => type !== 'text' || text?.trim());
  return { type: 'tool_result', tool_use_id: id, content: isPlain ? (only?.text ?? '') : blocks };
}
