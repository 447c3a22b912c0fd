import { constants, existsSync } from 'node:fs';
import { copyFile, cp, lstat, mkdir, readlink, rename, rm, symlink } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { BridgeError } from '../core/errors.ts';
import type { Layout } from '../settings/layout.ts';
import { makePrivateFolder, realPath } from '../system/files.ts';
import { DEPENDENCY_FOLDERS, linkDependencies } from './dependencies.ts';
import { isDirect } from './entries.ts';
import { repositoryRoot } from './folders.ts';
import type { Git } from './git.ts';
import { snapshotFolder, Snapshots } from './snapshots.ts';

const COPIES_AT_ONCE = 64;

async function copyEntry(root: string, target: string, path: string): Promise<void> {
  const [from, to] = [join(root, path), join(target, path)];
  const stats = await lstat(from).catch(() => undefined);
  if (stats?.isFile()) await copyFile(from, to, constants.COPYFILE_FICLONE);
  else if (stats?.isSymbolicLink()) await symlink(await readlink(from), to);
  else if (stats?.isDirectory())
    await cp(from, to, { recursive: true, verbatimSymlinks: true, filter: (name) => basename(name) !== '.git' });
}

async function copyFiles(root: string, target: string, paths: string[]): Promise<void> {
  const folders = new Map<string, boolean>();
  for (const path of paths) if (!folders.has(dirname(path))) folders.set(dirname(path), isDirect(root, path));
  const direct = [...new Set(paths)].filter((path) => folders.get(dirname(path)));
  for (const [folder, isReal] of folders)
    if (isReal && existsSync(join(root, folder))) await mkdir(join(target, folder), { recursive: true });
  for (let start = 0; start < direct.length; start += COPIES_AT_ONCE) {
    await Promise.all(direct.slice(start, start + COPIES_AT_ONCE).map((path) => copyEntry(root, target, path)));
  }
}

/** A session's own copy of a repository. It is made when a turn needs it, and removed by apply or discard. */
export class Worktree {
  readonly top: string;
  /** Where Claude works: the counterpart of the person's folder. */
  readonly folder: string;
  readonly #root: string;

  /** `git` is in the person's folder. */
  constructor(
    private readonly git: Git,
    private readonly layout: Layout,
    sessionId: string,
  ) {
    this.#root = repositoryRoot(git.folder) ?? git.folder;
    this.top = join(realPath(layout.worktrees), sessionId);
    this.folder = join(this.top, relative(this.#root, git.folder));
  }

  static async checkPossible(git: Git): Promise<void> {
    if (repositoryRoot(git.folder) && (await git.head())) return;
    const message = `A worktree needs a git repository with a commit, and ${git.folder} is not in one.`;
    throw new BridgeError('invalid_input', message, 'Leave out worktree, or make a first commit.');
  }

  get exists(): boolean {
    return existsSync(this.#readyMark) && existsSync(join(this.top, '.git'));
  }

  /** Files are copied and not checked out: that brings uncommitted work along, and runs no hook or filter. */
  async create(): Promise<void> {
    await this.remove();
    makePrivateFolder(this.layout.worktrees);
    const git = this.git.in(this.#root);
    const [files, ignored] = await Promise.all([
      git.fields('ls-files', '-z', '--cached', '--others', '--exclude-standard'),
      git.fields('ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'),
      git.bytes(['worktree', 'add', '--quiet', '--detach', '--no-checkout', this.top, 'HEAD']),
    ]);
    await Promise.all([copyFiles(this.#root, this.top, files), git.in(this.top).bytes(['read-tree', 'HEAD'])]);
    for (const path of ignored.filter((name) => DEPENDENCY_FOLDERS.has(basename(name)))) {
      const [source, target] = [
        join(this.#root, path).replace(/[\\/]$/, ''),
        join(this.top, path).replace(/[\\/]$/, ''),
      ];
      await mkdir(dirname(target), { recursive: true });
      await (path.endsWith('/')
        ? linkDependencies(source, target, { from: this.#root, to: this.top })
        : symlink(source, target, 'junction'));
    }
    await mkdir(this.folder, { recursive: true });
    await (await Snapshots.open(git.in(this.folder), this.top, snapshotFolder(this.layout, this.folder))).skip();
    await mkdir(this.#readyMark);
  }

  /** What was made here that git ignores, and so is in no diff. */
  async ignoredFiles(): Promise<string[]> {
    const ignored = await this.git
      .in(this.folder)
      .fields('ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory');
    return ignored.filter((path) => !DEPENDENCY_FOLDERS.has(basename(path)));
  }

  /** Moves files out before the worktree is removed. Returns those that were there. */
  async rescue(paths: string[], target: string): Promise<string[]> {
    const rescued: string[] = [];
    for (const path of new Set(paths.map((given) => given.replace(/\/$/, '')))) {
      if (!isDirect(this.folder, path) || !isDirect(target, path) || !existsSync(join(this.folder, path))) continue;
      await mkdir(dirname(join(target, path)), { recursive: true });
      await rename(join(this.folder, path), join(target, path));
      rescued.push(path);
    }
    return rescued;
  }

  async remove(): Promise<void> {
    if (!existsSync(this.top) && !existsSync(this.#readyMark)) return;
    const folders = [this.#readyMark, this.top, snapshotFolder(this.layout, this.folder)];
    for (const folder of folders) await rm(folder, { recursive: true, force: true });
    await this.git.in(this.#root).attempt(['worktree', 'remove', '--force', '--force', this.top]);
  }

  /** Tells a whole worktree from one that a crash left half made. */
  get #readyMark(): string {
    return `${this.top}.ready`;
  }
}
