import { existsSync, lstatSync, rmSync, type Stats, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { isEnvFile, isInside, shownPath } from '../core/paths.ts';
import type { Layout } from '../settings/layout.ts';
import { makePrivateFolder, readText, realPath, unlessMissing } from '../system/files.ts';
import { hashOf } from '../system/hash.ts';
import { type Entry, isDirect, MAX_TRACKED_BYTES, readEntry } from './entries.ts';
import type { Git } from './git.ts';
import { PLACEHOLDERS } from './leftovers.ts';

export interface Difference {
  path: string;
  before: Entry | null;
  after: Entry | null;
}

/** How a file stood in the last snapshot. */
interface Indexed {
  mode: string;
  id: string;
}

/** File times can lag the clock by a tick. */
const CLOCK_SLACK_MS = 20;
/** Stands in the index for a nested repository, which makes git look inside it like any other folder. */
const DOOR = '.claude-bridge-nested';
const CONFIG =
  '[core]\nbare = false\nautocrlf = false\nsplitIndex = false\nlooseCompression = 1\nsparseCheckout = false\n';
/** Bytes are kept as they are on disk, and no filter is run. */
const ATTRIBUTES = '* -text -filter -ident -working-tree-encoding\n';

/** A worktree's snapshots tell its unapplied changes, so they are kept apart from those that retention removes. */
export function snapshotFolder({ state, worktrees }: Layout, folder: string): string {
  return join(state, isInside(folder, realPath(worktrees)) ? 'worktree-snapshots' : 'snapshots', hashOf(folder, 16));
}

/**
 * Finds what changed in a folder between two moments. It uses a git directory of its own, which borrows the
 * repository's objects and never writes to the person's index, refs or stash.
 */
export class Snapshots {
  readonly #shadow: Git;
  #takenAt = 0;

  private constructor(
    private readonly git: Git,
    private readonly root: string,
    gitDir: string,
  ) {
    this.#shadow = git.in(git.folder, { GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_LITERAL_PATHSPECS: '1' });
  }

  /** `git` is in the folder to watch, and `root` is the top of its work tree. */
  static async open(git: Git, root: string, layout: Layout): Promise<Snapshots> {
    const gitDir = snapshotFolder(layout, git.folder);
    const snapshots = new Snapshots(git, root, gitDir);
    const objects = readText(join(gitDir, 'objects', 'info', 'alternates'))?.trim();
    const isReady = objects !== undefined && existsSync(objects) && existsSync(join(gitDir, 'ready'));
    const common = isReady ? resolve(objects, '..') : await snapshots.#create(gitDir);
    rmSync(join(gitDir, 'index.lock'), { force: true });
    writeFileSync(join(gitDir, 'info', 'exclude'), readText(join(common, 'info', 'exclude')) ?? '');
    // Its time also tells retention when the folder was last used.
    writeFileSync(join(gitDir, 'ready'), '');
    return snapshots;
  }

  /** Takes a snapshot, and forgets how it differs from the last. */
  async skip(): Promise<void> {
    await this.#index([...(await this.#scan()).keys()]);
  }

  /** Takes a snapshot, and returns how it differs from the last. */
  async differences(): Promise<Difference[]> {
    const since = this.#takenAt - CLOCK_SLACK_MS;
    const found = await this.#scan();
    const paths = [...found.keys()];
    const [befores] = await Promise.all([this.#contents([...found.values()]), this.#index(paths)]);
    // A file that is merely no longer ignored is not new, and undo must not delete it.
    const rulesChanged = paths.some((path) => basename(path) === '.gitignore');
    const wasMoved = (after: Entry | null): boolean =>
      befores.some((before) => after && before?.content.equals(after.content));
    const wasIgnored = (path: string, after: Entry | null): boolean =>
      (this.#stats(path)?.ctimeMs ?? Infinity) < since && !wasMoved(after);
    return paths.flatMap((path, position) => {
      const before = befores[position];
      const after = readEntry(this.git.folder, path);
      if (before === undefined || after === undefined || (before === null && rulesChanged && wasIgnored(path, after)))
        return [];
      return [{ path, before, after }];
    });
  }

  async #create(gitDir: string): Promise<string> {
    rmSync(gitDir, { recursive: true, force: true });
    const [[common = '', format = 'sha1'], tracked] = await Promise.all([
      this.git.lines('rev-parse', '--git-common-dir', '--show-object-format'),
      this.git.fields('ls-files', '-z'),
    ]);
    makePrivateFolder(join(gitDir, 'info'));
    await this.git.in(gitDir).bytes(['init', '--quiet', '--bare', '--template=', `--object-format=${format}`, '.']);
    writeFileSync(join(gitDir, 'config'), CONFIG, { flag: 'a' });
    writeFileSync(join(gitDir, 'info', 'attributes'), ATTRIBUTES);
    writeFileSync(join(gitDir, 'objects', 'info', 'alternates'), `${resolve(this.git.folder, common, 'objects')}\n`);
    // Tracked files count even where an ignore rule matches them.
    await this.#index(tracked);
    return resolve(this.git.folder, common);
  }

  #stats(path: string): Stats | undefined {
    return unlessMissing(() => lstatSync(join(this.git.folder, path)));
  }

  async #scan(): Promise<Map<string, Indexed | null>> {
    this.#takenAt = Date.now();
    const [changed, untracked] = await Promise.all([
      this.#shadow.fields('diff-files', '--raw', '-z', '--relative', '--no-abbrev', '--no-renames'),
      this.#untracked(),
    ]);
    const found = new Map<string, Indexed | null>(untracked.map((path) => [path, null]));
    for (let position = 0; position < changed.length; position += 2) {
      const [mode = '', , id = ''] = (changed[position] ?? '').slice(1).split(' ');
      found.set(changed[position + 1] ?? '', { mode, id });
    }
    for (const [path, indexed] of found) {
      const isPlaceholder = !indexed && PLACEHOLDERS.includes(path) && this.#stats(path)?.size === 0;
      if (isPlaceholder || isEnvFile(path) || basename(path) === DOOR) found.delete(path);
    }
    return found;
  }

  async #untracked(opened: string[] = []): Promise<string[]> {
    const listed = await this.#shadow.fields('ls-files', '-z', '--others', '--exclude-standard');
    const nested = listed.filter((path) => path.endsWith('/') && !opened.includes(path));
    if (nested.length === 0) return listed.filter((path) => !path.endsWith('/'));
    const [empty] = await this.#shadow.lines('hash-object', '-w', '--stdin');
    const doors = nested.map((path) => `100644 ${empty}\t${shownPath(join(this.git.folder, path, DOOR), this.root)}\0`);
    await this.#shadow.bytes(['update-index', '-z', '--add', '--replace', '--index-info'], doors.join(''));
    return this.#untracked([...opened, ...nested]);
  }

  async #index(paths: string[]): Promise<void> {
    const directFolders = new Map<string, boolean>();
    const kept: string[] = [];
    const dropped: string[] = [];
    for (const path of paths) {
      const parent = path.slice(0, path.lastIndexOf('/') + 1);
      if (!directFolders.has(parent)) directFolders.set(parent, isDirect(this.git.folder, path));
      const stats = directFolders.get(parent) && !isEnvFile(path) ? this.#stats(path) : undefined;
      const isReadable = stats?.isFile() && stats.size <= MAX_TRACKED_BYTES && (stats.mode & 0o400) !== 0;
      if (isReadable || stats?.isSymbolicLink()) kept.push(`${path}\0`);
      else if (!stats?.isFile()) dropped.push(`${path}\0`);
    }
    if (dropped.length > 0)
      await this.#shadow.bytes(['update-index', '-z', '--force-remove', '--stdin'], dropped.join(''));
    if (kept.length > 0)
      await this.#shadow.bytes(['update-index', '-z', '--add', '--remove', '--replace', '--stdin'], kept.join(''));
  }

  /** `undefined` for a content that the repository has pruned. */
  async #contents(entries: (Indexed | null)[]): Promise<(Entry | null | undefined)[]> {
    const ids = entries.flatMap((entry) => (entry ? [`${entry.id}\n`] : []));
    const batch = ids.length > 0 ? await this.#shadow.bytes(['cat-file', '--batch'], ids.join('')) : Buffer.alloc(0);
    let position = 0;
    return entries.map((entry) => {
      if (!entry) return null;
      const start = batch.indexOf('\n', position) + 1;
      const size = Number(batch.toString('latin1', position, start).split(' ')[2]);
      position = Number.isNaN(size) ? start : start + size + 1;
      const kind = entry.mode === '120000' ? 'link' : entry.mode === '100755' ? 'executable' : 'file';
      return Number.isNaN(size) ? undefined : { kind, content: batch.subarray(start, start + size) };
    });
  }
}
