import { z } from 'zod';
import { startSession } from '../sessions/start.ts';
import { defineOperation } from './definition.ts';
import { cwd, files, runOptions, text } from './inputs.ts';
import { turnResult } from './turn-result.ts';
import { renderTurn } from './turn-view.ts';
import { answerWith } from './waiting.ts';

export const ask = defineOperation({
  name: 'ask',
  title: 'Ask Claude Code',
  description:
    'Ask Claude Code a question about a folder or files. Use it to explain, review or find code, or for a second opinion. It reads the folder itself and changes nothing. It cannot see your conversation, so give it the context.',
  input: z.strictObject({ prompt: text, files, cwd, ...runOptions }),
  output: turnResult,
  positional: ['prompt'],
  effect: { grants: ['ask'] },
  run: async (input, context) => answerWith(await startSession(context, 'ask', input), input, context),
  render: renderTurn,
});
