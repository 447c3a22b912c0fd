// Reviewing, applying and taking back what a session changed.
import { BridgeError } from '../core/errors.ts';
import { openTurns } from '../core/state.ts';
import type { Profile } from '../settings/profile.ts';
import { Git } from '../workspace/git.ts';
import { type History, Journal, type Step } from '../workspace/journal.ts';
import { gitMerge, land, reversed } from '../workspace/landing.ts';
import { patchOf } from '../workspace/patch.ts';
import { ChangeTracker } from '../workspace/tracker.ts';
import type { Worktree } from '../workspace/worktree.ts';
import { folderLock, worktreeOf } from './place.ts';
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
    return isAtRest ? this.#exclusively({}, () => this.#caughtUp()) : this.#journal.history();
  }

  act(action: ChangeAction): Promise<ChangeReport> {
    const lock = folderLock(this.session.state.cwd);
    return this.#exclusively(
      action === 'discard' ? {} : { [lock]: `Waiting while changes are written to ${lock}` },
      async () => {
        const history = await this.#caughtUp();
        if (action === 'discard') return this.#discard(history);
        if (action === 'apply' && history.drafted.length > 0) return this.#apply(history);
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
      },
    );
  }

  #exclusively<T>(locks: Record<string, string>, work: () => Promise<T>): Promise<T> {
    const { runtime, session } = this;
    return runtime.housework.run(async () => {
      if (openTurns(session.state).length > 0) {
        throw new BridgeError(
          'session_unavailable',
          `Session ${session.id} is still running.`,
          'Wait for it, or stop it first.',
        );
      }
      const busy = Object.keys(locks).find((lock) => runtime.scheduler.isLocked(lock));
      if (busy)
        throw new BridgeError(
          'conflict',
          `Nothing was changed: another session is editing ${busy}.`,
          'Try again when it has finished.',
        );
      const release = session.hold();
      const ticket = runtime.scheduler.enqueue({
        locks: { ...locks, [session.id]: "Waiting for the session's changes" },
        limit: Infinity,
        background: false,
      });
      try {
        await ticket.admitted;
        return await work();
      } finally {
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

  async #apply(history: History): Promise<ChangeReport> {
    const { cwd } = this.session.state;
    const merge = gitMerge(new Git(cwd, this.profile.env), this.profile.layout.state);
    this.#journal.add({ type: 'applied', steps: await land(cwd, history.drafted, this.#journal, 'apply', merge) });
    await this.#removeWorktree();
    return this.#report(history, history.drafted, `Applied the changes to ${fileCount(history.drafted)} in ${cwd}.`);
  }

  async #undo(history: History): Promise<ChangeReport> {
    await land(this.session.state.cwd, reversed(history.landed), this.#journal, 'undo');
    this.#journal.add({ type: 'undone' });
    return this.#report(
      history,
      history.landed,
      `Undid the changes to ${fileCount(history.landed)}. A second undo brings them back.`,
    );
  }

  async #redo(history: History): Promise<ChangeReport> {
    await land(this.session.state.cwd, history.undone, this.#journal, 'bringing the changes back');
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
    const notices = [...history.gaps, ...commitNotices(history, this.#worktree !== undefined)];
    return { state: stateOf(this.#journal.history()), changedFiles: pathsOf(steps), text, notices };
  }
}
