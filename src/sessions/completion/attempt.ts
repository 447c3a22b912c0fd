import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ModelCall } from '../../claude/completion/call.ts';
import type { Delivery } from '../../claude/completion/delivery.ts';
import type { CallPlan } from '../../claude/completion/plan.ts';
import { listingTools } from '../../claude/completion/launch.ts';
import type { Launch, Tuning } from '../../claude/launch.ts';
import type { ClaudeProcess } from '../../claude/process.ts';
import { abortable } from '../../core/async.ts';
import type { Completion, CompletionUpdate } from '../../core/completion.ts';
import { BridgeError, describeError } from '../../core/errors.ts';
import { roundUsd } from '../../core/state.ts';
import { makePrivateFolder, PRIVATE_FILE } from '../../system/files.ts';
import type { Caller } from '../start.ts';

/** Starting a spare competes for the processor, so it waits until the call is made, or the answer is on its way. */
const RESTOCK_DELAY_MS = { during: 120, after: 5 };

export interface Job {
  launch: Launch;
  plan: CallPlan;
  delivery: Delivery;
  tuning: Tuning;
  billed: boolean;
  signal: AbortSignal;
  restock(this: void): void;
  onUpdate(this: void, update: CompletionUpdate): void;
}

function processFor({ runtime: { pool, layout } }: Caller, job: Job): ClaudeProcess {
  const { transcript, listsTools } = job.delivery;
  const launch = listsTools ? listingTools(job.launch, job.plan.tools) : job.launch;
  // Without its variables, which other programs could read from a process that was started with them.
  const tuning = { ...job.tuning, env: undefined };
  if (!transcript) return listsTools ? pool.start(launch, tuning) : pool.take(launch, tuning);
  const path = join(makePrivateFolder(join(layout.state, 'completions')), `${randomUUID()}.jsonl`);
  writeFileSync(path, transcript.jsonl, { mode: PRIVATE_FILE });
  // Without `resumeSessionAt`, Claude Code takes the last turn for an interrupted one and rewrites it.
  const options = {
    ...launch.options,
    systemPrompt: job.plan.system,
    resume: path,
    resumeSessionAt: transcript.lastMessage,
  };
  const process = pool.start({ ...launch, options }, tuning);
  // A process that is ready has read it.
  process.ready.finally(() => rmSync(path, { force: true })).catch(() => {});
  return process;
}

async function attempt(caller: Caller, job: Job, call: ModelCall): Promise<Completion> {
  const { plan, signal, restock } = job;
  const process = processFor(caller, job);
  const timer = job.delivery.transcript ? undefined : setTimeout(restock, RESTOCK_DELAY_MS.during);
  try {
    await abortable(process.ready, signal);
    if (plan.system !== process.launch.options.systemPrompt) await abortable(process.instruct(plan.system), signal);
    await abortable(process.tune(job.tuning), signal);
    return await call.run(process, job.delivery.prompt, signal);
  } finally {
    void process.close();
    clearTimeout(timer);
    setTimeout(restock, RESTOCK_DELAY_MS.after);
    const model = call.head?.model ?? plan.modelId;
    caller.runtime.ledger.add({ usd: roundUsd(call.costUsd), model, billed: job.billed });
  }
}

/** A process that dies before any output is replaced, once. */
export async function runJob(caller: Caller, job: Job): Promise<Completion> {
  const { pool } = caller.runtime;
  for (let isFirst = true; !pool.isClosed; isFirst = false) {
    const call = new ModelCall(job.plan, caller.profile.login, job.onUpdate);
    try {
      return await attempt(caller, job, call);
    } catch (error) {
      const { code, message } = describeError(error);
      if (code !== 'claude_crashed' && code !== 'claude_unavailable') throw error;
      if (pool.isClosed || (isFirst && !call.head)) continue;
      throw code === 'claude_crashed' ? new BridgeError(code, message, 'Send the request again.') : error;
    }
  }
  throw new BridgeError('interrupted', "The bridge's service was shut down.", 'Send the request again.');
}
