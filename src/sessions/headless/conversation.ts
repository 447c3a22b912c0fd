import { exchange } from '../../claude/exchange.ts';
import { explainFailure, failureCode, type ModelFailure } from '../../claude/failures.ts';
import type { Content } from '../../claude/process.ts';
import { Transcript } from '../../claude/transcript.ts';
import { abortable } from '../../core/async.ts';
import { BridgeError } from '../../core/errors.ts';
import { budgetsFor, fallbackFor, type ModelChoice } from '../../core/policy.ts';
import { ANSWER_TOOL } from '../../core/tools.ts';
import type { ChangeTracker } from '../../workspace/tracker.ts';
import type { ActiveTurn } from '../active-turn.ts';
import type { Runtime } from '../runtime.ts';
import { dollars } from '../../core/wording.ts';
import type { Acquired } from './acquire.ts';
import { Gate } from './gate.ts';
import { Meter, tuningWithin } from './meter.ts';
import type { Plan } from './plan.ts';
import { recapOf } from './recap.ts';

const AFTER_FALLBACK =
  'The model that had this request was unavailable, so it is yours now. Go on with the request above.';

const REMINDER = `Give that answer by calling the ${ANSWER_TOOL} tool now. The caller reads nothing else.`;

/** One turn's talk with a started process: the message, the limits, a fallback, and the answer. */
export class TurnConversation {
  readonly transcript: Transcript;
  readonly meter: Meter;
  /** Whether the process is idle and can serve the session's next turn. */
  isReusable = false;
  readonly gate: Gate;
  readonly #turnUsd: number;
  #choice: ModelChoice;

  constructor(
    private readonly runtime: Runtime,
    private readonly plan: Plan,
    private readonly turn: ActiveTurn,
    private readonly acquired: Acquired,
    { cwd, tracker }: { cwd: string; tracker?: ChangeTracker },
  ) {
    const billed = plan.profile.login.billed || acquired.info.billed;
    const caps = { ...budgetsFor(plan.request, plan.profile.settings, billed), billed };
    this.#choice = plan.choice;
    this.#turnUsd = caps.turnUsd;
    this.transcript = new Transcript(cwd, turn.session.state.todos, (event) => turn.emit(event));
    this.meter = new Meter(caps, runtime.ledger, turn, this.transcript);
    this.gate = new Gate({
      ...plan,
      turn,
      cwd,
      tracker,
      checkBudget: () => this.#checkBudget(),
      checkLimits: () => this.#checkLimits(),
    });
  }

  /** Emits the reply, or throws why there is none. */
  async run(): Promise<void> {
    const { plan, turn } = this;
    const fallback = fallbackFor(plan.choice.model, plan.profile.settings);
    let failure = await this.#send(...this.#opening(), fallback !== undefined);
    const code = failure && failureCode(failure);
    if (fallback && (code === 'rate_limited' || code === 'overloaded')) {
      const trouble = code === 'overloaded' ? 'is overloaded' : 'is out of quota or rate limited';
      turn.notice(`${plan.choice.model} ${trouble}, so the bridge fell back to ${fallback}.`);
      this.#choice = { ...plan.choice, model: fallback };
      failure = await this.#send(AFTER_FALLBACK, false, false);
    }
    if (!failure && plan.schema && !this.gate.answer) failure = await this.#send(REMINDER, false, false);
    if (failure) throw explainFailure(failure, plan.profile.login);
    this.#reply();
  }

  #opening(): [content: Content, isCommand: boolean] {
    const { plan, turn, acquired } = this;
    const command = /^\/([\w:-]+)(?:\s|$)/.exec(plan.request.prompt)?.[1];
    // Claude Code would inline an `@file` among a command's arguments, unchecked.
    const isCommand =
      plan.trusted && acquired.info.commands.includes(command ?? '') && !/(?:^|\W)@\S/.test(plan.request.prompt);
    const { forkOf, cutShortSince = turn.number } = turn.session.state;
    const hasLostAll = acquired.isBlank && (turn.number > 1 || forkOf !== undefined);
    const from = hasLostAll ? 0 : cutShortSince;
    const recap = from < turn.number ? recapOf(turn.session, from, turn.number - 1, this.runtime.store) : undefined;
    if (!recap) return [plan.content as Content, isCommand];
    if (hasLostAll)
      turn.notice(
        "Claude Code's own transcript of this session is not available, so Claude was given the earlier prompts and answers only.",
      );
    return [[{ type: 'text', text: recap }, ...plan.content] as Content, isCommand];
  }

  async #send(content: Content, isCommand: boolean, hasFallback: boolean): Promise<ModelFailure | undefined> {
    const { turn, transcript, meter } = this;
    const { process } = this.acquired;
    if (meter.exhausted) throw meter.exhausted;
    this.isReusable = false;
    const prepared = [
      process.tune(tuningWithin(this.#choice, meter.left)),
      process.expectAnswer(this.plan.schema?.toolSchema),
    ];
    await abortable(Promise.all(prepared), turn.signal);
    const onCut = (): void => void this.#checkBudget().catch(() => {});
    const { failure, leftRunning } = await exchange(process, content, {
      transcript,
      gate: this.gate,
      isCommand,
      signal: turn.signal,
      hasFallback,
      onCut,
    });
    meter.settle();
    turn.signal.throwIfAborted();
    if (leftRunning.length > 0)
      turn.notice(`Still running after Claude's last message, and so stopped: ${leftRunning.join('; ')}`);
    this.isReusable = leftRunning.length === 0;
    return failure;
  }

  #reply(): void {
    const { plan, turn, transcript, meter } = this;
    const { answer } = this.gate;
    if (plan.schema && !(answer && 'value' in answer)) {
      const message = answer
        ? `Claude's answer does not fit the schema: ${answer.problems}.`
        : 'Claude gave no JSON that fits the schema.';
      throw new BridgeError('invalid_output', message, 'Simplify the schema or describe its fields, and try again.');
    }
    if (meter.spent > this.#turnUsd)
      turn.notice(`The answer cost ${dollars(meter.spent)}, which is over the ${dollars(this.#turnUsd)} budget.`);
    const { sources } = transcript.tools;
    turn.emit({
      type: 'agent.reply',
      text: transcript.text,
      json: answer && 'value' in answer ? answer.value : undefined,
      sources: sources.length > 0 || plan.grant.tool === 'search' ? sources : undefined,
    });
  }

  async #checkBudget(): Promise<void> {
    await this.meter.poll(this.acquired.process);
    if (this.meter.exhausted) this.turn.abort(this.meter.exhausted);
  }

  async #checkLimits(): Promise<void> {
    const { plan, turn } = this;
    const maxTurns = Math.min(plan.grant.maxTurns ?? Infinity, plan.profile.settings.maxTurns);
    await this.#checkBudget();
    if (this.transcript.replies >= maxTurns) {
      turn.abort(
        new BridgeError(
          'max_turns',
          `Claude used all ${maxTurns} of its replies without finishing.`,
          'Send a follow-up to continue.',
        ),
      );
    }
  }
}
