// Reviewing, applying and taking back what a session changed.
import { join } from 'node:path';
import { BridgeError } from '../core/errors.ts';
import { openTurns } from '../core/state.ts';
import { listed } from '../core/wording.ts';
import type { Profile } from '../settings/profile.ts';
import { realPath } from '../system/files.ts';
import { Git } from '../workspace/git.ts';
import { type History, Journal, reversed, type Step } from '../workspace/journal.ts';
import { gitMerge, land } from '../workspace/landing.ts';
import { patchOf } from '../workspace/patch.ts';
import { ChangeTracker } from '../workspace/tracker.ts';
import type { Worktree } from '../workspace/worktree.ts';
import { EditingLock } from './editing-lock.ts';
import { worktreeOf } from './place.ts';
import type { Runtime } from './runtime.ts';
import type { Session } from './store/session.ts';

export const CHANGE_STATES = ['none', 'in_worktree', 'in_folder', 'undone'] as const;
export type ChangeAction = 'apply' | 'undo' | 'discard';

export interface ChangeReport {
  /** Where the session's changes are now. */
  state: (typeof CHANGE_STATES)[number];
  changedFiles: string[];
  text: string;
  notices: string[];
}

/** How the folders start that hold what an apply took out of a worktree. */
export const NOT_APPLIED = 'not-applied-';

const UNSETTLED = 'A command was still running at the last record, so its changes may be missing here.';

function stateOf({ drafted, landed, undone }: History): ChangeReport['state'] {
  return drafted.length > 0 ? 'in_worktree' : landed.length > 0 ? 'in_folder' : undone.length > 0 ? 'undone' : 'none';
}

function pathsOf(steps: Step[]): string[] {
  return [...new Set(steps.map(({ path }) => path))];
}

function fileCount(steps: Step[]): string {
  const { length } = pathsOf(steps);
  return `${length} ${length === 1 ? 'file' : 'files'}`;
}

function commitNotices({ commits }: History, inWorktree: boolean): string[] {
  if (commits.length === 0) return [];
  const fate = inWorktree
    ? 'Apply brings their content as uncommitted changes, and adds no commit to your branch.'
    : 'Undo restores files only: the commits stay in the history, so use git revert or git reset for them.';
  return [`Claude made commits: ${commits.join('; ')}. ${fate}`];
}

/** One session's changes, as one client may see and act on them. */
export class SessionChanges {
  readonly #journal: Journal;
  readonly #worktree?: Worktree;

  constructor(
    private readonly runtime: Runtime,
    private readonly session: Session,
    private readonly profile: Pick<Profile, 'env' | 'layout'>,
  ) {
    this.#journal = new Journal(session.shelf);
    this.#worktree = worktreeOf(session, profile);
  }

  async diff(): Promise<ChangeReport> {
    const history = await this.history();
    const steps = history.drafted.length > 0 ? history.drafted : history.landed;
    const patches = steps.map(({ path, before, after }) =>
      patchOf(path, this.#journal.entry(before), this.#journal.entry(after)),
    );
    return this.#report(history, steps, patches.join(''));
  }

  /** With what a crash, or a person working in the worktree, left unrecorded. */
  async history(): Promise<History> {
    const isAtRest = this.#worktree?.exists && openTurns(this.session.state).length === 0;
    return isAtRest ? this.#exclusively(undefined, () => this.#caughtUp()) : this.#journal.history();
  }

  act(action: ChangeAction): Promise<ChangeReport> {
    const lock = action === 'discard' ? undefined : new EditingLock(this.session.state.cwd, this.profile.layout);
    return this.#exclusively(lock, async () => {
      const history = await this.#caughtUp();
      if (action === 'discard') return this.#discard(history);
      // The journal holds the changes, so they can be applied even if the worktree was removed by hand.
      const isUnapplied = history.drafted.length > 0 || (this.#worktree?.exists && history.undone.length === 0);
      if (action === 'apply' && this.#worktree && isUnapplied) return this.#apply(history, this.#worktree);
      if (action === 'undo' && history.drafted.length > 0) {
        throw new BridgeError(
          'invalid_input',
          "The session's latest changes are still in its worktree.",
          'Apply or discard them first.',
        );
      }
      if (action === 'undo' && history.landed.length > 0) return this.#undo(history);
      if (history.undone.length > 0) return this.#redo(history);
      return this.#report(
        history,
        [],
        history.landed.length > 0 ? 'The changes are in the folder already.' : 'The session changed no files.',
      );
    });
  }

  #exclusively<T>(lock: EditingLock | undefined, work: () => Promise<T>): Promise<T> {
    const { runtime, session } = this;
    return runtime.housework.run(async () => {
      if (openTurns(session.state).length > 0) {
        throw new BridgeError(
          'session_unavailable',
          `Session ${session.id} is still running.`,
          'Wait for it, or stop it first.',
        );
      }
      const release = session.hold();
      if (lock && (runtime.scheduler.isLocked(lock.name) || !lock.claim())) {
        release();
        throw new BridgeError(
          'conflict',
          `Nothing was changed: another session is editing ${lock.name}.`,
          'Try again when it has finished.',
        );
      }
      const ticket = runtime.scheduler.enqueue({
        locks: { ...(lock && { [lock.name]: lock.waitingWords }), [session.id]: "Waiting for the session's changes" },
        limit: Infinity,
        background: false,
      });
      try {
        await ticket.admitted;
        return await work();
      } finally {
        lock?.release();
        ticket.release();
        release();
      }
    });
  }

  async #caughtUp(): Promise<History> {
    if (this.#worktree?.exists) {
      const git = new Git(this.#worktree.folder, this.profile.env);
      await new ChangeTracker({
        git,
        layout: this.profile.layout,
        journal: this.#journal,
        inWorktree: true,
        report: () => {},
      }).catchUp();
    }
    return this.#journal.history();
  }

  #land(steps: Step[], verb: 'apply' | 'undo'): Promise<Step[]> {
    const { cwd } = this.session.state;
    return land(cwd, steps, this.#journal, verb, gitMerge(new Git(cwd, this.profile.env), this.profile.layout.state));
  }

  async #apply(history: History, worktree: Worktree): Promise<ChangeReport> {
    const { id, state } = this.session;
    this.#journal.add({ type: 'applied', steps: await this.#land(history.drafted, 'apply') });
    const keep = join(realPath(this.runtime.store.folder), id, `${NOT_APPLIED}${state.turnCount}`);
    const applied = new Set(pathsOf(history.drafted));
    const rescued = await worktree.rescue(
      [...history.skipped, ...(worktree.exists ? await worktree.ignoredFiles() : [])].filter(
        (path) => !applied.has(path),
      ),
      keep,
    );
    await this.#removeWorktree();
    const report = this.#report(
      history,
      history.drafted,
      `Applied the changes to ${fileCount(history.drafted)} in ${state.cwd}.`,
    );
    if (rescued.length > 0)
      report.notices.push(
        `Ignored, secret or very large files are not applied. These are kept in ${keep}: ${listed(rescued)}.`,
      );
    return report;
  }

  async #undo(history: History): Promise<ChangeReport> {
    this.#journal.add({ type: 'undone', steps: await this.#land(reversed(history.landed), 'undo') });
    return this.#report(
      history,
      history.landed,
      `Undid the changes to ${fileCount(history.landed)}. A second undo brings them back.`,
    );
  }

  async #redo(history: History): Promise<ChangeReport> {
    await this.#land(history.undone, 'undo');
    this.#journal.add({ type: 'redone' });
    return this.#report(history, history.undone, `Brought back the changes to ${fileCount(history.undone)}.`);
  }

  async #discard(history: History): Promise<ChangeReport> {
    if (!this.#worktree)
      throw new BridgeError(
        'invalid_input',
        'This session has no worktree to discard.',
        'Use undo to take back its changes.',
      );
    await this.#removeWorktree();
    this.#journal.add({ type: 'discarded' });
    return this.#report(
      { ...history, commits: [] },
      history.drafted,
      `Discarded the worktree, with its changes to ${fileCount(history.drafted)}.`,
    );
  }

  async #removeWorktree(): Promise<void> {
    await this.runtime.pool.reclaim(this.session.id);
    await this.#worktree?.remove();
  }

  #report(history: History, steps: Step[], text: string): ChangeReport {
    const notices = [
      ...history.gaps,
      ...(history.openCommands > 0 ? [UNSETTLED] : []),
      ...commitNotices(history, this.#worktree !== undefined),
    ];
    return { state: stateOf(this.#journal.history()), changedFiles: pathsOf(steps), text, notices };
  }
}
