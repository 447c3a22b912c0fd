import type { ElicitRequestFormParams } from '@modelcontextprotocol/server';
import { BridgeError } from '../core/errors.ts';
import { DECISIONS, type InputRequest } from '../core/events.ts';
import { describeRequest } from '../core/wording.ts';
import type { Connection } from '../operations/protocol.ts';
import { call } from '../service/calls.ts';

export interface FormAnswer {
  action: string;
  content?: Record<string, unknown>;
}

export function approvalsIn(pending: InputRequest[] = []): InputRequest[] {
  return pending.filter(({ kind }) => kind === 'approval');
}

export function approvalForm(request: InputRequest): ElicitRequestFormParams {
  return {
    mode: 'form',
    message: `Claude Code asks for your approval.\n${describeRequest(request)}`,
    requestedSchema: {
      type: 'object',
      properties: { decision: { type: 'string', title: 'Decision', enum: [...DECISIONS] } },
      required: ['decision'],
    },
  };
}

/** Passes a person's answer on, and tells whether it was one. A dismissed or empty form leaves the request open. */
export async function submitForm(
  connection: Connection,
  sessionId: string,
  requestId: string,
  { action, content }: FormAnswer,
): Promise<boolean> {
  const decision =
    action === 'decline'
      ? 'deny'
      : action === 'accept'
        ? DECISIONS.find((word) => word === content?.decision)
        : undefined;
  if (!decision) return false;
  try {
    await call(connection, {
      name: 'respond',
      input: { sessionId, requestId, decision, waitSeconds: 0 },
      asPerson: true,
    });
  } catch (error) {
    // Someone answered first.
    if (!(error instanceof BridgeError && error.code === 'request_not_found')) throw error;
  }
  return true;
}
