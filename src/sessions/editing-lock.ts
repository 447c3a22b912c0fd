import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Layout } from '../settings/layout.ts';
import { makePrivateFolder } from '../system/files.ts';
import { hashOf } from '../system/hash.ts';
import { repositoryRoot } from '../workspace/folders.ts';
import { Ownership } from '../system/ownership.ts';

const RETRY_MS = 200;

/**
 * Editing turns take turns in a repository, so that each one's changes can be told apart and undone. The scheduler
 * orders those of one process by `name`, and `claim` keeps out other programs that embed the bridge.
 */
export class EditingLock extends Ownership {
  readonly name: string;

  constructor(cwd: string, { state }: Layout) {
    const name = repositoryRoot(cwd) ?? cwd;
    super(join(makePrivateFolder(join(state, 'editing')), hashOf(name, 16)));
    this.name = name;
  }

  get waitingWords(): string {
    return `Waiting for another session that edits ${this.name}; tasks with worktree run side by side`;
  }

  async take(signal: AbortSignal, onWait: () => void): Promise<void> {
    if (this.claim()) return;
    onWait();
    while (!this.claim()) await sleep(RETRY_MS, undefined, { signal });
  }
}
