import { isDeepStrictEqual } from 'node:util';
import type { Ask, Routes, Verdict } from '../../plugin/hooks/protocol.js';
import { within } from '../core/async.ts';
import type { Approval, Question } from '../core/events.ts';
import type { ToolCall } from '../core/tools.ts';
import type { ActiveTurn } from '../sessions/active-turn.ts';
import { approvalFor, permissionFrom, questionFor } from '../sessions/headless/requests.ts';
import type { Profile } from '../settings/profile.ts';
import { HOLD_SECONDS } from './link.ts';

const REASON = 'Claude Code is asking in the terminal too. The first answer counts.';

interface Dialog {
  ask: Ask;
  requestId?: string;
  /** Nothing in it if the terminal answered first. */
  answer: Promise<{ verdict?: Verdict }>;
  isAnsweredThere?: boolean;
}

/** A turn's approvals and questions, each of which is open in the terminal at the same time. */
export class Dialogs {
  readonly #dialogs = new Map<string, Dialog>();

  constructor(
    private readonly turn: ActiveTurn,
    private readonly profile: Profile,
  ) {}

  async ask(ask: Ask): Promise<Routes['ask']['answer']> {
    const answer = await within(HOLD_SECONDS, (this.#dialogs.get(ask.id) ?? this.#open(ask)).answer);
    return { isOpen: !answer, ...answer };
  }

  /** The person has answered in the terminal: the dialog about this call, or all. Claude Code does not say how. */
  answeredThere(call?: ToolCall): void {
    for (const dialog of this.#dialogs.values()) {
      const { ask, requestId } = dialog;
      const isAbout = !call || (call.tool === ask.tool && (ask.isPreview || isDeepStrictEqual(call.input, ask.input)));
      if (isAbout && requestId)
        dialog.isAnsweredThere ||= this.turn.answer(requestId, { answer: 'answered in the terminal', by: 'person' });
    }
  }

  #describe(ask: Ask): Approval | Question {
    const { tool, input, isPreview } = ask;
    if (isPreview) {
      const summary = `${tool} ${String(input.description)}`;
      return { kind: 'approval', tool, summary, reason: REASON, input, scope: `this call only (${ask.id})` };
    }
    return tool === 'AskUserQuestion'
      ? questionFor(ask)
      : approvalFor(ask, REASON, this.turn.session.state.cwd, this.profile);
  }

  #open(ask: Ask): Dialog {
    const { turn } = this;
    const request = this.#describe(ask);
    if (request.kind === 'approval' && turn.session.state.allowed.includes(request.scope))
      return { ask, answer: Promise.resolve({ verdict: { behavior: 'allow' } }) };
    const answer = turn.request(request, turn.signal).then((given): { verdict?: Verdict } => {
      if (dialog.isAnsweredThere) return {};
      const permission = permissionFrom(ask, request, given);
      return {
        verdict: permission.allowed
          ? { behavior: 'allow', updatedInput: permission.input }
          : { behavior: 'deny', message: permission.reason },
      };
    });
    const dialog: Dialog = { ask, answer, requestId: turn.session.turn(turn.number)?.pending.at(-1)?.requestId };
    this.#dialogs.set(ask.id, dialog);
    return dialog;
  }
}
