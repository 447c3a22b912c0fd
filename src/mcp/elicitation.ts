// Approvals go to the person as forms. The two protocol eras differ in who holds the call while a form is open.
import { randomBytes } from 'node:crypto';
import {
  createRequestStateCodec,
  inputRequired,
  type InputRequiredResult,
  inputResponse,
  type RequestStateCodec,
} from '@modelcontextprotocol/server';
import type { InputRequest } from '../core/events.ts';
import { approvalForm, approvalsIn, type FormRights, submitForm } from './approval-form.ts';
import type { ToolAnswer, ToolCall } from './tool-call.ts';

/** Clients give up on a call after eight rounds or so. */
const MAX_ROUNDS = 6;
const FORM_SECONDS = 3600;
const ROUND_SECONDS = 7 * 86_400;

interface Round {
  sessionId: string;
  turn: number;
  requestIds: string[];
  number: number;
  ownsTurn: boolean;
}

export type RoundSeal = RequestStateCodec<Round>;

/** A round travels through the client, and names a turn that a cancel will stop, so it is signed. */
export function createRoundSeal(): RoundSeal {
  return createRequestStateCodec({ key: randomBytes(32), ttlSeconds: ROUND_SECONDS });
}

/** Earlier revisions: the server sends forms while the call waits, and takes one back when it is answered elsewhere. */
export async function pushForms(toolCall: ToolCall, first: ToolAnswer, rights: FormRights): Promise<ToolAnswer> {
  const { sessionId, turn, pending } = first.output;
  if (!sessionId || !turn || approvalsIn(pending).length === 0) return first;
  const forms = new Map<string, AbortController>();
  const handBack = new AbortController();

  async function show(id: string, request: InputRequest, signal: AbortSignal): Promise<void> {
    const answer = await toolCall.context.mcpReq.elicitInput(approvalForm(id, request, rights), {
      signal,
      timeout: FORM_SECONDS * 1000,
    });
    if (!(await submitForm(toolCall.connection, id, request.requestId, answer, rights))) handBack.abort();
  }

  const sync = (open: InputRequest[] = []): void => {
    for (const [requestId, form] of forms) if (!open.some((request) => request.requestId === requestId)) form.abort();
    // Questions are for the calling model.
    if (open.length > 0 && approvalsIn(open).length === 0) handBack.abort();
    for (const request of approvalsIn(open).filter(({ requestId }) => !forms.has(requestId))) {
      const form = new AbortController();
      forms.set(request.requestId, form);
      show(sessionId, request, form.signal).catch(() => form.signal.aborted || handBack.abort());
    }
  };

  sync(pending);
  try {
    return await toolCall.resume(sessionId, turn, {
      signal: handBack.signal,
      onUpdate: (update) => sync(update.pending),
    });
  } catch (error) {
    if (!handBack.signal.aborted) throw error;
  } finally {
    // The next call shows again what is still open.
    for (const form of forms.values()) form.abort();
  }
  // This returns at once, unless the form was dismissed because its request had just been answered elsewhere.
  const answer = await toolCall.resume(sessionId, turn);
  const isDismissed = answer.output.pending?.some(({ requestId }) => forms.has(requestId));
  return isDismissed ? answer : pushForms(toolCall, answer, rights);
}

/** From 2026-07-28: the forms are the call's result, and the client calls again with the answers. */
export async function returnForms(
  toolCall: ToolCall,
  rights: FormRights,
  seal: RoundSeal,
): Promise<ToolAnswer | InputRequiredResult> {
  const { mcpReq } = toolCall.context;
  const round = mcpReq.requestState<Round>();
  const dismissed = new Set<string>();
  if (round) {
    toolCall.adopt(round.ownsTurn);
    for (const requestId of round.requestIds) {
      const answer = inputResponse(mcpReq.inputResponses, requestId);
      if (
        answer.kind !== 'elicit' ||
        !(await submitForm(toolCall.connection, round.sessionId, requestId, answer, rights))
      )
        dismissed.add(requestId);
    }
  }
  const answer = await (round ? toolCall.resume(round.sessionId, round.turn) : toolCall.start());
  const { sessionId, turn, pending } = answer.output;
  const approvals = approvalsIn(pending);
  const isDismissed = approvals.some(({ requestId }) => dismissed.has(requestId));
  const number = (round?.number ?? 0) + 1;
  if (!sessionId || !turn || approvals.length === 0 || isDismissed || number > MAX_ROUNDS) return answer;
  const next: Round = {
    sessionId,
    turn,
    requestIds: approvals.map(({ requestId }) => requestId),
    number,
    ownsTurn: toolCall.ownsTurn,
  };
  return inputRequired({
    inputRequests: Object.fromEntries(
      approvals.map((request) => [request.requestId, inputRequired.elicit(approvalForm(sessionId, request, rights))]),
    ),
    requestState: await seal.mint(next),
  });
}
