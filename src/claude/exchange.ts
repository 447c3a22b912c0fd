import type { SDKAPIRetryMessage, SDKMessage } from '@anthropic-ai/claude-agent-sdk/core';
import { after, deferred, onAbort } from '../core/async.ts';
import { failureCode, type ModelFailure } from './failures.ts';
import type { ClaudeProcess, Content } from './process.ts';
import type { ToolGate } from './tool-callbacks.ts';
import type { Transcript } from './transcript.ts';

/** How long a background command may go on after Claude's last message. */
const BACKGROUND_GRACE_SECONDS = 15;
/** How long an interrupted process gets to report what it spent. */
const INTERRUPT_GRACE_SECONDS = 0.5;
const PATIENCE_MS = 1500;
const QUICK_RETRIES = 2;

export interface ExchangeOptions {
  transcript: Transcript;
  gate: ToolGate;
  isCommand: boolean;
  /** Interrupts Claude. The exchange then ends without an error. */
  signal: AbortSignal;
  hasFallback: boolean;
  /** A reply ran into the output limit, and Claude Code is about to ask for more. */
  onCut(): void;
}

export interface ExchangeEnd {
  failure?: ModelFailure;
  /** Background commands that are still running. */
  leftRunning: string[];
}

/** A refused key or a spent quota gets one quick retry. Only work in progress with nowhere else to go waits longer. */
function hopeless(retry: SDKAPIRetryMessage, { transcript, hasFallback }: ExchangeOptions): ModelFailure | undefined {
  const { error: kind, error_status: status, retry_delay_ms: delay, usage_limit: limit } = retry;
  const resets = limit ? `until ${new Date(limit.resets_at * 1000).toISOString()}` : `for ${Math.ceil(delay / 1000)} s`;
  const wait = limit || delay > PATIENCE_MS ? ` It asks to wait ${resets}.` : '';
  const failure = {
    kind,
    status,
    text: status
      ? `The model's service answered ${status} (${kind.replaceAll('_', ' ')}).${wait}`
      : "The model's service cannot be reached.",
  };
  const code = failureCode(failure);
  const isRefusal = code === 'auth_failed' || code === 'rate_limited';
  const isSlow = delay > PATIENCE_MS ? isRefusal || code === 'overloaded' : isRefusal && retry.attempt > 1;
  if (retry.attempt > QUICK_RETRIES && (transcript.replies === 0 || code === 'auth_failed')) return failure;
  return isSlow && (hasFallback || transcript.replies === 0) ? failure : undefined;
}

/** Sends one message and waits until Claude has nothing more to do. A background subagent can outlast the first result. */
export async function exchange(
  process: ClaudeProcess,
  content: Content,
  options: ExchangeOptions,
): Promise<ExchangeEnd> {
  const { transcript, gate, signal } = options;
  const over = deferred();
  let hasResult = false;
  let isIdle = false;
  let isInterrupted = false;
  let givenUp: ModelFailure | undefined;
  let background: string[] = [];
  let grace: NodeJS.Timeout | undefined;

  function endWithin(seconds: number): void {
    clearTimeout(grace);
    grace = after(seconds, over.resolve);
  }

  function interrupt(): void {
    if (isInterrupted) return;
    isInterrupted = true;
    if (isIdle) return over.resolve();
    void process.interrupt();
    endWithin(INTERRUPT_GRACE_SECONDS);
  }

  function onMessage(message: SDKMessage): void {
    transcript.read(message);
    if (message.type === 'result') hasResult = true;
    else if (message.type === 'stream_event' && message.event.type === 'message_delta' && transcript.wasCut)
      options.onCut();
    if (message.type !== 'system') return;
    if (message.subtype === 'background_tasks_changed') {
      background = message.tasks.filter(({ ambient }) => !ambient).map(({ description }) => description);
    } else if (message.subtype === 'task_notification') {
      gate.backgroundEnded(message.tool_use_id ?? '');
    } else if (message.subtype === 'api_retry') {
      givenUp ??= hopeless(message, options);
      if (givenUp) interrupt();
    } else if (message.subtype === 'session_state_changed') {
      isIdle = hasResult && message.state === 'idle';
      if (isIdle && (background.length === 0 || isInterrupted || transcript.failure)) over.resolve();
      else if (isIdle) endWithin(BACKGROUND_GRACE_SECONDS);
      else if (!isInterrupted) clearTimeout(grace);
    }
  }

  signal.throwIfAborted();
  process.listener = { gate, message: onMessage };
  void process.ended.then(over.reject);
  process.send(content, options.isCommand);
  const stopListening = onAbort(signal, interrupt);
  try {
    await over.promise;
    if (!isIdle) await process.close();
    return { failure: givenUp ?? transcript.failure, leftRunning: background };
  } finally {
    stopListening();
    clearTimeout(grace);
    process.listener = undefined;
  }
}
