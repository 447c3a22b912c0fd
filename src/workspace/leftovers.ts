import { lstatSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../system/files.ts';

/** Claude Code's sandbox protects these by mounting over them, and makes the ones that are missing. Children first. */
export const PLACEHOLDERS = [
  ...'.bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc'.split(
    ' ',
  ),
  ...`.cc-writes agents commands hooks launch.json loop.md output-styles routines rules scheduled_tasks.json settings.json
      settings.local.json skills workflows`
    .split(/\s+/)
    .map((name) => `.claude/${name}`),
  '.claude',
];
const GIT_PLACEHOLDERS =
  'NOTES_MERGE_WORKTREE config.lock config.worktree glab-cli lfs/objects lfs/tmp lfs remotes worktrees'.split(' ');

function removeIfEmpty(path: string): void {
  try {
    const stats = lstatSync(path);
    if (stats.isDirectory()) rmdirSync(path);
    else if (stats.isFile() && stats.size === 0) rmSync(path);
  } catch {
    // It is gone already, or someone put something in it.
  }
}

/** Removes what the sandbox leaves in a folder, once no turn uses that repository: removal would lift the protection. */
export class Leftovers {
  readonly #repositories = new Map<string, { users: number; absent: Set<string> }>();

  /** Call before a turn's first command, and call the result when the turn is over. */
  expect(repository: string, folder: string): () => void {
    const entry = this.#repositories.get(repository) ?? { users: 0, absent: new Set<string>() };
    this.#repositories.set(repository, entry);
    entry.users++;
    const paths = [
      ...PLACEHOLDERS.map((name) => join(folder, name)),
      ...GIT_PLACEHOLDERS.map((name) => join(repository, '.git', name)),
    ];
    for (const path of paths) if (!unlessMissing(() => lstatSync(path))) entry.absent.add(path);
    return () => {
      if (--entry.users > 0) return;
      this.#repositories.delete(repository);
      for (const path of entry.absent) removeIfEmpty(path);
    };
  }
}
