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

/** The forms on one client's screen. One outlives the call that sent it, because a person may take longer than its wait. */
export type OpenForms = Map<
  string,
  { sessionId: string; requestId: string; withdraw: AbortController; wasAnswered: Promise<boolean> }
>;

/** Earlier revisions: the server sends forms while the call waits, and takes one back when it is answered elsewhere. */
export async function pushForms(
  toolCall: ToolCall,
  first: ToolAnswer,
  rights: FormRights,
  forms: OpenForms,
): Promise<ToolAnswer> {
  const { sessionId, turn, pending } = first.output;
  if (!sessionId || !turn || approvalsIn(pending).length === 0) return first;
  const awaited = new Set<string>();
  const handBack = new AbortController();

  async function show(id: string, request: InputRequest, signal: AbortSignal): Promise<boolean> {
    const answer = await toolCall.context.mcpReq.elicitInput(approvalForm(id, request, rights), {
      signal,
      timeout: FORM_SECONDS * 1000,
    });
    return submitForm(toolCall.connection, id, request.requestId, answer, rights);
  }

  const sync = (open: InputRequest[] = []): void => {
    for (const form of forms.values()) {
      if (form.sessionId === sessionId && !open.some(({ requestId }) => requestId === form.requestId))
        form.withdraw.abort();
    }
    // Questions are for the calling model.
    if (open.length > 0 && approvalsIn(open).length === 0) handBack.abort();
    for (const request of approvalsIn(open).filter(({ requestId }) => !awaited.has(requestId))) {
      const { requestId } = request;
      const key = `${sessionId} ${requestId}`;
      if (!forms.has(key)) {
        const withdraw = new AbortController();
        const wasAnswered = show(sessionId, request, withdraw.signal)
          .catch(() => withdraw.signal.aborted)
          .finally(() => forms.delete(key));
        forms.set(key, { sessionId, requestId, withdraw, wasAnswered });
      }
      awaited.add(requestId);
      void forms.get(key)?.wasAnswered.then((wasAnswered) => wasAnswered || handBack.abort());
    }
  };

  sync(pending);
  try {
    const answer = await toolCall.resume(sessionId, turn, {
      signal: handBack.signal,
      onUpdate: (update) => sync(update.pending),
    });
    sync(answer.output.pending);
    return answer;
  } catch (error) {
    if (toolCall.context.mcpReq.signal.aborted) sync();
    if (!handBack.signal.aborted) throw error;
  }
  // This returns at once, unless the form was dismissed because its request had just been answered elsewhere.
  const answer = await toolCall.resume(sessionId, turn);
  const isDismissed = answer.output.pending?.some(({ requestId }) => awaited.has(requestId));
  return isDismissed ? answer : pushForms(toolCall, answer, rights, forms);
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
