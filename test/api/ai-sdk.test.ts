import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, Output, stepCountIs, streamText, tool } from 'ai';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { collect } from '../support/index.ts';
import { CITY, sharedApi, weather } from './support.ts';

const api = sharedApi();
const at = () => ({ baseURL: `${api.url}/v1`, apiKey: api.key });
const place = z.object({ city: z.string() });

describe.each([
  ['chat completions', () => createOpenAI(at()).chat('sonnet')],
  ['responses', () => createOpenAI(at())('sonnet')],
  ['messages', () => createAnthropic(at())('claude-sonnet-5-6')],
])('the Vercel AI SDK over %s', (_name, model) => {
  test('streams a tool loop', async () => {
    api.model.script([{ thinking: 'Hm.', text: 'Looking. ', tools: [weather('Oslo')] }, { text: ['Mi', 'ld.'] }]);
    const tools = { weather: tool({ inputSchema: place, execute: ({ city }) => `Sun in ${city}` }) };
    const result = streamText({
      model: model(),
      system: 'Be brief.',
      prompt: 'hi',
      tools,
      stopWhen: stepCountIs(3),
      maxRetries: 0,
    });
    expect(await collect(result.textStream)).toEqual(['Looking. ', 'Mi', 'ld.']);
    expect(await result.totalUsage).toMatchObject({ inputTokens: 200, outputTokens: 20 });
    expect(api.sent().messages[1].content.slice(-2)).toMatchObject([
      { text: 'Looking. ' },
      { input: { city: 'Oslo' } },
    ]);
    expect(api.model.requests[1].toolResults).toEqual([{ text: 'Sun in Oslo', isError: false }]);
  });

  test('generates an object', async () => {
    api.model.script(['{"city":"Oslo"}']);
    const { output } = await generateText({
      model: model(),
      prompt: 'hi',
      output: Output.object({ schema: place }),
      maxRetries: 0,
    });
    expect(output).toEqual({ city: 'Oslo' });
    expect(api.sent().output_config.format.schema).toEqual(CITY);
  });
});
