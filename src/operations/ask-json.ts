import { z } from 'zod';
import { startSession } from '../sessions/start.ts';
import { defineOperation } from './definition.ts';
import { cwd, files, runOptions, schema, text } from './inputs.ts';
import { turnResult } from './turn-result.ts';
import { renderTurn } from './turn-view.ts';
import { answerWith } from './waiting.ts';

export const askJson = defineOperation({
  name: 'ask_json',
  title: 'Ask Claude Code for JSON',
  description:
    'Ask a question and get JSON that is valid under your schema. Use it in place of ask when a program will read the answer: extraction, classification, review findings. It changes nothing.',
  input: z.strictObject({ prompt: text, schema, files, cwd, ...runOptions }),
  output: turnResult,
  positional: ['prompt', 'schema'],
  effect: { grants: ['ask_json'] },
  run: async (input, context) => answerWith(await startSession(context, 'ask_json', input), input, context),
  render: renderTurn,
});
