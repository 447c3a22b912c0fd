import { z } from 'zod';
import { STARTERS } from '../core/tools.ts';
import { continueLive } from '../live/start.ts';
import { continueSession } from '../sessions/start.ts';
import { defineOperation } from './definition.ts';
import { background, files, runOptions, schema, sessionId, text } from './inputs.ts';
import { sessionToDrive } from './session-access.ts';
import { turnResult } from './turn-result.ts';
import { renderTurn } from './turn-view.ts';
import { answerWith } from './waiting.ts';

export const followUp = defineOperation({
  name: 'follow_up',
  title: 'Continue a session',
  description:
    'Send the next message to any session. Use it in place of a new call when Claude should remember what went before, or to continue a turn that was cut short. The session keeps its folder, model and permissions.',
  input: z.strictObject({
    sessionId,
    prompt: text,
    files,
    schema: schema.optional().describe('Answer as JSON under this JSON Schema'),
    fork: z.boolean().optional().describe('Branch into a new session and leave this one as it is'),
    background,
    ...runOptions,
  }),
  output: turnResult,
  positional: ['sessionId', 'prompt'],
  effect: { grants: STARTERS },
  async run(input, context) {
    const session = sessionToDrive(input.sessionId, context);
    const start = session.state.kind === 'live' ? continueLive : continueSession;
    return answerWith(await session.intake.run(() => start(context, session, input)), input, context);
  },
  render: renderTurn,
});
