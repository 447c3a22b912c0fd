import { z } from 'zod';
import { cancelled } from '../core/errors.ts';
import { terminalsOf } from '../live/runtime.ts';
import { defineOperation } from './definition.ts';
import { sessionId } from './inputs.ts';
import { currentTurn, sessionToRead } from './session-access.ts';
import { resultOf, turnResult } from './turn-result.ts';
import { renderTurn } from './turn-view.ts';

export const stop = defineOperation({
  name: 'stop',
  title: 'Stop a session',
  description:
    "Cancel a session's running and queued turns. Use it when the work is no longer wanted. What was produced is kept, and follow_up can continue it.",
  input: z.strictObject({
    sessionId,
    end: z.boolean().optional().describe('Also close its process and mark it ended'),
  }),
  output: turnResult,
  positional: ['sessionId'],
  effect: 'stops',
  async run(input, context) {
    const { turns, pool } = context.runtime;
    const session = sessionToRead(input.sessionId, context);
    const before = currentTurn(session);
    const release = session.hold();
    try {
      const { onlyTurn } = context;
      await turns.stop(
        (turn) => turn.session.id === session.id && turn.number === (onlyTurn ?? turn.number),
        cancelled('The turn was stopped.'),
      );
      if (input.end) {
        await pool.reclaim(session.id);
        if (session.state.kind === 'live') await terminalsOf(context.runtime).find(session.id)?.end('stopped');
        if (!session.state.ended) session.append({ type: 'session.ended', reason: 'stopped' });
      }
    } finally {
      release();
    }
    return resultOf(session, session.turn(before.turn) ?? before, context);
  },
  render: renderTurn,
});
