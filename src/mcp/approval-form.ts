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

/** What an answer to a form may do. */
export interface FormRights {
  /** It is taken as a person's. Otherwise it is a caller's. */
  asPerson: boolean;
  mayAllow: boolean;
}

export function approvalsIn(pending: InputRequest[] = []): InputRequest[] {
  return pending.filter(({ kind }) => kind === 'approval');
}

export function approvalForm(
  sessionId: string,
  request: InputRequest,
  { mayAllow }: FormRights,
): ElicitRequestFormParams {
  const message = `Claude Code asks for your approval.\n${describeRequest(request)}`;
  if (!mayAllow) {
    const command = `claude-bridge respond ${sessionId} ${request.requestId} --decision allow`;
    return {
      mode: 'form',
      message: `${message}\nThis form cannot allow it. To allow it, use \`claude-bridge dashboard\` or run \`${command}\`, and then accept. Decline to deny it.`,
      requestedSchema: { type: 'object', properties: {} },
    };
  }
  return {
    mode: 'form',
    message,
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
  { asPerson }: FormRights,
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
      asPerson,
    });
  } catch (error) {
    const code = error instanceof BridgeError ? error.code : undefined;
    if (code === 'not_permitted') return false;
    // Someone answered first.
    if (code !== 'request_not_found') throw error;
  }
  return true;
}
