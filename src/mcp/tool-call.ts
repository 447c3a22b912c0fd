import type { ServerContext } from '@modelcontextprotocol/server';
import { isObject } from '../core/json.ts';
import type { CallResult, Connection, Update } from '../operations/protocol.ts';
import type { TurnResult } from '../operations/turn-result.ts';
import { call, checkOn } from '../service/calls.ts';

/** Under the 60 s after which some hosts give up on a call. */
export const DEFAULT_WAIT_SECONDS = 50;

export type ToolAnswer = CallResult<Partial<TurnResult>>;

/** One `tools/call`: the operation, progress for the host, and what is left of the wait. */
export class ToolCall {
  readonly #deadline: number;
  #progress = 0;
  /** Whether this call began the turn, and so takes it along when it is cancelled. */
  #ownsTurn = false;

  constructor(
    readonly connection: Connection,
    private readonly name: string,
    private readonly input: unknown,
    readonly context: ServerContext,
  ) {
    const asked = isObject(input) && typeof input.waitSeconds === 'number' ? input.waitSeconds : DEFAULT_WAIT_SECONDS;
    // A `check` that does not wait must still leave a person the time to fill in a form.
    this.#deadline = Date.now() + (asked || DEFAULT_WAIT_SECONDS) * 1000;
  }

  get secondsLeft(): number {
    return Math.max(0, (this.#deadline - Date.now()) / 1000);
  }

  start(): Promise<ToolAnswer> {
    const params = {
      name: this.name,
      input: this.input,
      audience: 'model',
      defaultWaitSeconds: DEFAULT_WAIT_SECONDS,
    } as const;
    return call(this.connection, params, {
      signal: this.context.mcpReq.signal,
      onUpdate: (update) => this.#report(update),
    });
  }

  /** Waits on for a turn that has been reported once. */
  async resume(
    sessionId: string,
    turn: number,
    options: { waitSeconds?: number; signal?: AbortSignal; onUpdate?: (update: Update) => void } = {},
  ): Promise<ToolAnswer> {
    const { signal } = this.context.mcpReq;
    const either = options.signal ? AbortSignal.any([signal, options.signal]) : signal;
    const input = { ...checkOn(sessionId, turn), waitSeconds: options.waitSeconds ?? this.secondsLeft };
    const onUpdate = (update: Update): void => {
      this.#report(update);
      options.onUpdate?.(update);
    };
    try {
      const params = {
        name: 'check',
        continues: true,
        input,
        audience: 'model',
        waitThroughInput: options.onUpdate !== undefined,
      } as const;
      return await call(this.connection, params, { signal: either, onUpdate });
    } catch (error) {
      if (signal.aborted && this.#ownsTurn)
        await call(this.connection, { name: 'stop', input: { sessionId }, onlyTurn: turn, asPerson: true });
      throw error;
    }
  }

  /** On the current protocol revision a call comes back as a new request after each form. */
  adopt(ownsTurn: boolean): void {
    this.#ownsTurn = ownsTurn;
  }

  get ownsTurn(): boolean {
    return this.#ownsTurn;
  }

  #report({ sessionId, after, status, activity }: Update): void {
    this.#ownsTurn ||= after !== undefined && !(isObject(this.input) && this.input.background);
    const progressToken = this.context.mcpReq._meta?.progressToken;
    if (progressToken === undefined || !status) return;
    const message = `${activity ?? 'Starting'} (session ${sessionId})`;
    this.context.mcpReq
      .notify({ method: 'notifications/progress', params: { progressToken, progress: ++this.#progress, message } })
      .catch(() => {});
  }
}
