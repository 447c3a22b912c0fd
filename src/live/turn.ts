import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import type { Ending, JobNews, ToolBlock } from '../../plugin/hooks/protocol.js';
import { ToolActivity } from '../claude/tool-activity.ts';
import { abortable, after, deferred, onAbort, within } from '../core/async.ts';
import { BridgeError } from '../core/errors.ts';
import type { Usage } from '../core/events.ts';
import { shownPath } from '../core/paths.ts';
import { isObject } from '../core/json.ts';
import { EDIT_TOOLS, pathOf, SHELL_TOOLS, type ToolCall } from '../core/tools.ts';
import type { ActiveTurn, TurnEnd } from '../sessions/active-turn.ts';
import { type Caps, Meter } from '../sessions/headless/meter.ts';
import type { Ledger } from '../sessions/store/ledger.ts';
import type { Profile } from '../settings/profile.ts';
import { Dialogs } from './dialogs.ts';
import { errorFor, linkLost, notConnected, notPickedUp } from './endings.ts';
import type { Link } from './link.ts';

const ACCEPT_SECONDS = 15;
/** Below the usual wait of a call, so that the caller hears of it in that call. */
const PICK_UP_SECONDS = 45;
const STOP_SECONDS = 5;

/** A checked message for a terminal. */
export interface LivePlan {
  text: string;
  /** The terminal's permission modes under which the message may run. Nothing for the person's own. */
  modes?: string[];
  isChannel: boolean;
  profile: Profile;
  caps: Caps;
}

/** One turn in a terminal: it sends the message, and turns what the terminal reports into events. */
export class LiveTurn {
  readonly job = randomUUID();
  readonly dialogs: Dialogs;
  isStarted = false;
  /** The person has sent a message of their own since it started. */
  isSteered = false;
  readonly #accepted = deferred<true>();
  readonly #ending = deferred<Ending>();
  readonly #tools: ToolActivity;
  readonly #calls = new Map<string, ToolCall>();
  readonly #tally: { costUsd: number; model?: string } = { costUsd: 0 };
  readonly #meter: Meter;
  #usage?: Usage;
  #replies = 0;
  #hasRunShell = false;

  constructor(
    readonly active: ActiveTurn,
    readonly plan: LivePlan,
    ledger: Ledger,
  ) {
    const { cwd, todos } = active.session.state;
    this.dialogs = new Dialogs(active, plan.profile);
    this.#tools = new ToolActivity(cwd, todos, (event) => active.emit(event));
    this.#meter = new Meter(plan.caps, ledger, active, this.#tally);
  }

  async run(link: Link): Promise<TurnEnd> {
    const { active, plan } = this;
    const stopListening = onAbort(link.closed, () => this.#ending.reject(linkLost()));
    const pickUp = after(PICK_UP_SECONDS, () => plan.isChannel && !this.isStarted && active.abort(notPickedUp()));
    const error = await this.#converse(link).catch((thrown: unknown) => thrown);
    clearTimeout(pickUp);
    stopListening();
    const isGated = plan.isChannel && !this.isStarted && error instanceof BridgeError && error.code === 'timeout';
    return { error: isGated ? notPickedUp() : error, usage: this.#usage, costUsd: this.#meter.spent };
  }

  hear(news: JobNews): void {
    const { active } = this;
    switch (news.type) {
      case 'accepted':
        return this.#accepted.resolve(true);
      case 'started':
        if (!this.isStarted) active.emit({ type: 'agent.progress', activity: 'Thinking' });
        this.isStarted = true;
        return;
      case 'activity':
        return active.emit({ type: 'agent.progress', activity: news.text });
      case 'text':
        return active.emit({ type: 'agent.delta', text: news.text, ...(news.fresh && { fresh: true }) });
      case 'tool':
        return this.#tool(news.block, news.subagent);
      case 'response':
        return this.#response(news);
      case 'steered':
        this.isSteered = true;
        return active.notice(
          'The person sent a message of their own into this turn, so the reply may answer that too.',
        );
      case 'overtaken':
        return active.notice(
          "A background subagent's result went into the person's own turn, so this reply is from before it. Send a follow-up to ask for it.",
        );
      case 'dialogs_closed':
        return this.dialogs.answeredThere();
      case 'done':
        this.dialogs.answeredThere();
        return this.#ending.resolve(news.ending);
    }
  }

  async #converse(link: Link): Promise<undefined> {
    const { active, plan, job } = this;
    link.send({ type: 'send', job, text: plan.text, modes: plan.modes });
    try {
      const heard = Promise.race([this.#accepted.promise, this.#ending.promise.catch(() => false)]);
      if (!(await abortable(within(ACCEPT_SECONDS, heard), active.signal))) {
        link.close();
        throw notConnected(plan.isChannel);
      }
      const ending = await abortable(this.#ending.promise, active.signal);
      if (ending.how !== 'answered') throw errorFor(ending, plan.profile.login);
      const { sources } = this.#tools;
      active.emit({ type: 'agent.reply', text: ending.text, sources: sources.length > 0 ? sources : undefined });
    } catch (error) {
      if (!active.signal.aborted) throw error;
      link.send({ type: 'cancel', job });
      // A terminal that loses its link stops the turn too.
      if (!(await within(STOP_SECONDS, this.#ending.promise).catch(() => undefined))) link.close();
      throw active.signal.reason;
    }
  }

  #tool(block: ToolBlock, subagent: boolean): void {
    // The part of the Agent SDK's messages that ToolActivity reads.
    const message = { message: { content: [block] }, parent_tool_use_id: subagent ? this.job : null } as never;
    if (block.type === 'tool_use') {
      this.#calls.set(block.id, { tool: block.name, input: isObject(block.input) ? block.input : {} });
      return this.#tools.calls(message);
    }
    const call = this.#calls.get(block.tool_use_id);
    if (!call) return;
    this.#calls.delete(block.tool_use_id);
    this.dialogs.answeredThere(call);
    this.#tools.results(message);
    const { cwd } = this.active.session.state;
    const path = EDIT_TOOLS.includes(call.tool) && !block.is_error ? pathOf(call) : undefined;
    if (path) this.active.emit({ type: 'agent.progress', changedFiles: [shownPath(resolve(cwd, path), cwd)] });
    if (!SHELL_TOOLS.includes(call.tool) || this.#hasRunShell) return;
    this.#hasRunShell = true;
    this.active.notice('In a live session, changedFiles leaves out what shell commands changed.');
  }

  #response({ tokens, costUsd, subagent, callsTools }: Extract<JobNews, { type: 'response' }>): void {
    const { active } = this;
    if (tokens) {
      const usage = (this.#usage ??= { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 });
      usage.inputTokens += tokens.input_tokens;
      usage.outputTokens += tokens.output_tokens;
      usage.cacheReadTokens += tokens.cache_read_input_tokens;
      usage.cacheWriteTokens += tokens.cache_creation_input_tokens;
    }
    if (!subagent) this.#tally.model = tokens?.model ?? this.#tally.model;
    this.#tally.costUsd += costUsd;
    this.#meter.settle();
    active.emit({ type: 'agent.progress', model: this.#tally.model, costUsd: this.#meter.spent });
    // A final answer is paid for, so it is taken whatever the limits say.
    if (!callsTools) return;
    if (this.#meter.exhausted) active.abort(this.#meter.exhausted);
    const { maxTurns } = this.plan.profile.settings;
    if (subagent || ++this.#replies < maxTurns) return;
    const message = `The turn was stopped after ${maxTurns} replies.`;
    active.abort(new BridgeError('max_turns', message, 'Send a follow-up to continue.'));
  }
}
