import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import { openTurns, type SessionSummary } from '../core/state.ts';
import { type Environment, parseSettings } from '../core/settings.ts';
import { readSettingsFile } from '../settings/load.ts';
import { replacePrivateFile, unlessMissing } from '../system/files.ts';
import { NOT_APPLIED, SessionChanges } from './changes.ts';
import { worktreeOf } from './place.ts';
import type { Runtime } from './runtime.ts';
import { clearDebris } from './store/debris.ts';

const DAY_MS = 86_400_000;
/** A sweep reads every session, so the more there are, the rarer it is. */
const PAUSE_PER_SESSION_MS = 2000;

function ageInDays(path: string): number {
  return (Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0)) / DAY_MS;
}

function removeOld(folder: string, days: number, usedAt = ''): void {
  for (const name of unlessMissing(() => readdirSync(folder)) ?? []) {
    const path = join(folder, name);
    if (Math.min(ageInDays(path), ageInDays(join(path, usedAt))) > days) rmSync(path, { recursive: true, force: true });
  }
}

async function removeIfExpired(runtime: Runtime, id: string, days: number, env: Environment): Promise<void> {
  const { store, layout } = runtime;
  clearDebris(store, id);
  const session = store.open(id);
  session.refresh();
  const { state } = session;
  const idleDays = (Date.now() - Date.parse(state.updatedAt)) / DAY_MS;
  if (idleDays <= Math.min(days, state.retentionDays ?? days) || session.isInUse || openTurns(state).length > 0) return;
  const worktree = worktreeOf(session, { env, layout });
  if (worktree) {
    if (readdirSync(join(store.folder, id)).some((name) => name.startsWith(NOT_APPLIED))) return;
    const { drafted, gaps } = await new SessionChanges(runtime, session, { env, layout }).history();
    if (drafted.length > 0 || (worktree.exists && gaps.length + (await worktree.ignoredFiles()).length > 0)) return;
    await runtime.housework.run(() => worktree.remove());
  }
  await runtime.pool.reclaim(id);
  if (!store.open(id).isInUse) store.remove(id);
}

/** Removes what has not been used for `RETENTION_DAYS`, and rebuilds the index. A worktree with unapplied changes stays. */
async function sweep(runtime: Runtime, env: Environment, signal: AbortSignal): Promise<void> {
  const { store, layout } = runtime;
  const mark = join(layout.state, 'swept');
  const ids = store.ids();
  if (ids.length > 100 && ageInDays(mark) * DAY_MS < ids.length * PAUSE_PER_SESSION_MS) return;
  const { retentionDays } = parseSettings({ env: {}, file: readSettingsFile(layout.settingsFile), home: layout.home });
  const summaries = new Map<string, SessionSummary>();
  for (const id of ids) {
    await breathe();
    if (signal.aborted) return;
    // A session that cannot be read is left for a person to look at.
    await removeIfExpired(runtime, id, retentionDays, env).catch(() => {});
    const summary = store.summaryOf(id);
    if (summary) summaries.set(id, summary);
  }
  // Sessions went on while this ran.
  for (const row of store.index.newestFirst()) {
    const isNewer = row.updatedAt > (summaries.get(row.sessionId)?.updatedAt ?? '');
    if (isNewer && existsSync(join(store.folder, row.sessionId))) summaries.set(row.sessionId, row);
  }
  store.index.replace([...summaries.values()]);
  removeOld(join(layout.state, 'snapshots'), retentionDays, 'notes.json');
  if (!runtime.isBusy) removeOld(layout.cache, retentionDays);
  replacePrivateFile(mark, '');
}

/** Sweeps soon after the start and then hourly, until the signal aborts. */
export async function keepSweeping(
  runtime: Runtime,
  env: Environment,
  signal: AbortSignal,
  report: (error: unknown) => void,
): Promise<void> {
  for (let pause = 1000; !signal.aborted; pause = DAY_MS / 24) {
    await sleep(pause, undefined, { signal, ref: false }).catch(() => {});
    if (!signal.aborted) await sweep(runtime, env, signal).catch(report);
  }
}
