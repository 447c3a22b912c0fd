import type { Launch, Tuning } from '../../claude/launch.ts';
import { DELIVERY_MS } from '../../claude/pool.ts';
import { abortable } from '../../core/async.ts';
import { BridgeError } from '../../core/errors.ts';
import { budgetsFor, timeoutFor } from '../../core/policy.ts';
import { Masker } from '../../core/secrets.ts';
import { canChangeFiles } from '../../core/tools.ts';
import { projectRoot } from '../../workspace/folders.ts';
import { Git } from '../../workspace/git.ts';
import { Journal } from '../../workspace/journal.ts';
import { expectLeftovers } from '../../workspace/leftovers.ts';
import { ChangeTracker } from '../../workspace/tracker.ts';
import type { ActiveTurn, TurnEnd, TurnJob } from '../active-turn.ts';
import type { Client } from '../client.ts';
import { EditingLock } from '../editing-lock.ts';
import { worktreeOf } from '../place.ts';
import type { Runtime } from '../runtime.ts';
import { acquireProcess } from './acquire.ts';
import { TurnConversation } from './conversation.ts';
import { tuningWithin } from './meter.ts';
import { canHaveSpares, launchFor, type Plan } from './plan.ts';

/** Starting a spare competes for the processor, so it waits for the turn's end, unless that takes long or none is left. */
const RESTOCK_DELAY_MS = { someLeft: 2000, noneLeft: 250, afterLast: 5 };

function firstTuning({ choice, request, profile }: Plan): Tuning {
  return tuningWithin(choice, budgetsFor(request, profile.settings, profile.login.billed).turnUsd);
}

/** Starts spares for sessions like the one planned. */
export function stockSpares({ pool }: Runtime, plan: Plan, client: Client, launch: Launch, most?: number): void {
  if (canHaveSpares(plan)) pool.stock(launch, firstTuning(plan), plan.profile.settings, client, most);
}

function trackerFor(plan: Plan, turn: ActiveTurn, cwd: string): ChangeTracker | undefined {
  if (!canChangeFiles(plan.grant.tools)) return undefined;
  return new ChangeTracker({
    git: new Git(cwd, plan.profile.env),
    layout: plan.profile.layout,
    journal: new Journal(turn.session.shelf),
    inWorktree: plan.grant.worktree === true,
    ephemeral: plan.ephemeral,
    report: (news) => turn.emit({ type: 'agent.progress', ...news }),
  });
}

async function prepareFolder(runtime: Runtime, plan: Plan, turn: ActiveTurn): Promise<string> {
  const worktree = worktreeOf(turn.session, plan.profile);
  if (worktree && !worktree.exists) {
    if (new Journal(turn.session.shelf).history().drafted.length > 0) {
      const hint = 'Its changes are kept. Apply or discard them, then send the follow-up again.';
      throw new BridgeError('session_unavailable', "The session's worktree has been removed.", hint);
    }
    turn.emit({ type: 'agent.progress', activity: 'Making a worktree' });
    await abortable(
      runtime.housework.run(() => (worktree.exists ? undefined : worktree.create())),
      turn.signal,
    );
  }
  return worktree?.folder ?? plan.origin;
}

async function drive(runtime: Runtime, plan: Plan, client: Client, turn: ActiveTurn): Promise<TurnEnd> {
  const cwd = await prepareFolder(runtime, plan, turn);
  const launch = launchFor(plan, cwd);
  const acquired = await acquireProcess(runtime, turn, launch, firstTuning(plan));
  const { process } = acquired;
  const tracker = trackerFor(plan, turn, cwd);
  const conversation = new TurnConversation(runtime, plan, turn, acquired, { cwd, tracker });
  const { transcript, meter } = conversation;
  const tidy = plan.sandboxed ? expectLeftovers(cwd) : undefined;
  const restock = (): void => (acquired.isBlank ? stockSpares(runtime, plan, client, launch) : undefined);
  const restockTimer = setTimeout(restock, RESTOCK_DELAY_MS[runtime.pool.counts.spares > 0 ? 'someLeft' : 'noneLeft']);

  const error = await conversation.run().catch((thrown: unknown) => turn.signal.reason ?? thrown);
  meter.settle();
  if (transcript.conversation) turn.emit({ type: 'agent.progress', conversation: transcript.conversation });
  process.lastMessage = turn.session.state.conversation?.lastMessage;
  if (conversation.isReusable && process.isOpen)
    runtime.pool.park(turn.session.id, process, plan.profile.settings, client);
  else await process.close();
  clearTimeout(restockTimer);
  setTimeout(restock, runtime.pool.counts.spares > 0 ? DELIVERY_MS : RESTOCK_DELAY_MS.afterLast).unref();
  tidy?.([plan.origin, projectRoot(plan.origin, plan.profile), ...conversation.gate.visited]);
  await tracker?.finish();
  return { error, usage: transcript.usage, costUsd: meter.spent, changedFiles: tracker?.changedFiles };
}

export function headlessJob(runtime: Runtime, plan: Plan, client: Client, notices: string[]): TurnJob {
  const { request, grant, profile, origin } = plan;
  const { settings } = profile;
  const lock = canChangeFiles(grant.tools) && !grant.worktree ? new EditingLock(origin, profile.layout) : undefined;
  return {
    text: request.prompt,
    files: request.files,
    notices,
    background: request.background === true,
    locks: lock ? { [lock.name]: lock.waitingWords } : {},
    limit: settings.maxConcurrent,
    timeoutSeconds: timeoutFor(grant.tool, request, settings),
    approvalSeconds: settings.approvalSeconds,
    masker: new Masker([...profile.secrets, ...(plan.mcp?.secrets ?? [])]),
    async drive(turn) {
      await lock?.take(turn.signal, () => turn.emit({ type: 'agent.progress', activity: lock.waitingWords }));
      return drive(runtime, plan, client, turn).finally(() => lock?.release());
    },
  };
}
