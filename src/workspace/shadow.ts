import { existsSync, lstatSync, rmSync, type Stats, statSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { isEnvFile, shownPath } from '../core/paths.ts';
import { makePrivateFolder, readText, stampOf, unlessMissing } from '../system/files.ts';
import { parseRecord } from '../system/shelf.ts';
import { type Entry, isDirect, MAX_TRACKED_BYTES } from './entries.ts';
import type { Git } from './git.ts';

/** How a file stood when it was last indexed. */
export interface Indexed {
  mode: string;
  id: string;
}

interface Notes {
  /** The repository's own git directory, and the one that it shares with its worktrees. */
  own: string;
  common: string;
  /** Of the repository's index when its list of tracked files was last read. */
  stamp?: string;
  /** Files that only their owner may read, which git does not record. */
  closed: string[];
}

/** Stands in the index for a nested repository, which makes git look inside it like any other folder. */
const DOOR = '.claude-bridge-nested';
const CONFIG =
  '[core]\nbare = false\nautocrlf = false\nsplitIndex = false\nlooseCompression = 1\nsparseCheckout = false\n';
/** Bytes are kept as they are on disk, and no filter is run. */
const ATTRIBUTES = '* -text -filter -ident -working-tree-encoding\n';
const NOTES = 'notes.json';
const BATCH_BYTES = 8 * 2 ** 20;

async function createShadow(git: Git, gitDir: string): Promise<Notes> {
  rmSync(gitDir, { recursive: true, force: true });
  const [own = '', shared = '', format] = await git.lines(
    'rev-parse',
    '--absolute-git-dir',
    '--git-common-dir',
    '--show-object-format',
  );
  const common = resolve(git.folder, shared);
  makePrivateFolder(join(gitDir, 'info'));
  await git.in(gitDir).bytes(['init', '--quiet', '--bare', '--template=', `--object-format=${format}`, '.']);
  writeFileSync(join(gitDir, 'config'), CONFIG, { flag: 'a' });
  writeFileSync(join(gitDir, 'info', 'attributes'), ATTRIBUTES);
  writeFileSync(join(gitDir, 'objects', 'info', 'alternates'), `${join(common, 'objects')}\n`);
  return { own, common, closed: [] };
}

/** A git directory of the bridge's own for one folder. It borrows the repository's objects, and writes nothing there. */
export class Shadow {
  readonly #git: Git;
  readonly #closed: Set<string>;

  private constructor(
    git: Git,
    private readonly root: string,
    private readonly gitDir: string,
    private readonly notes: Notes,
  ) {
    this.#git = git.in(git.folder, { GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_LITERAL_PATHSPECS: '1' });
    this.#closed = new Set(notes.closed);
  }

  /** `git` is in the folder to watch, and `root` is the top of its work tree. */
  static async open(git: Git, root: string, gitDir: string): Promise<Shadow> {
    const stored = parseRecord(readText(join(gitDir, NOTES)) ?? '') as Notes | undefined;
    const notes = stored && existsSync(stored.own) ? stored : await createShadow(git, gitDir);
    const shadow = new Shadow(git, root, gitDir, notes);
    rmSync(join(gitDir, 'index.lock'), { force: true });
    writeFileSync(join(gitDir, 'info', 'exclude'), readText(join(notes.common, 'info', 'exclude')) ?? '');
    const stamp = stampOf(join(notes.own, 'index'));
    if (stamp === notes.stamp) return shadow;
    // Tracked files count even where an ignore rule matches them.
    const [tracked, known] = await Promise.all([
      git.fields('ls-files', '-z', '--cached', '--ignored', '--exclude-standard'),
      shadow.#git.fields('ls-files', '-z'),
    ]);
    const isKnown = new Set(known);
    notes.stamp = stamp;
    await shadow.index(tracked.filter((path) => !isKnown.has(path)));
    return shadow;
  }

  /** When it last indexed, by the clock that files are stamped with. Retention reads this time too. */
  get indexedAt(): number {
    return statSync(join(this.gitDir, NOTES)).mtimeMs;
  }

  stats(path: string): Stats | undefined {
    return unlessMissing(() => lstatSync(join(this.#git.folder, path)));
  }

  wasClosed(path: string): boolean {
    return this.#closed.has(path);
  }

  /** The files that may differ from the index. A new one has `null`. */
  async scan(): Promise<Map<string, Indexed | null>> {
    const [changed, untracked] = await Promise.all([
      this.#git.fields('diff-files', '--raw', '-z', '--relative', '--no-abbrev', '--no-renames'),
      this.#untracked(),
    ]);
    const found = new Map<string, Indexed | null>(untracked.map((path) => [path, null]));
    for (let position = 0; position < changed.length; position += 2) {
      const [mode = '', , id = ''] = (changed[position] ?? '').slice(1).split(' ');
      const path = changed[position + 1] ?? '';
      if (basename(path) !== DOOR) found.set(path, { mode, id });
    }
    return found;
  }

  /** Secret files and very large ones are never copied. */
  async index(paths: string[]): Promise<void> {
    const directFolders = new Map<string, boolean>();
    const [kept, dropped] = [[], []] as [string[], string[]];
    for (const path of paths) {
      const parent = path.slice(0, path.lastIndexOf('/') + 1);
      if (!directFolders.has(parent)) directFolders.set(parent, isDirect(this.#git.folder, path));
      const stats = directFolders.get(parent) ? this.stats(path) : undefined;
      const isReadable = stats?.isFile() && stats.size <= MAX_TRACKED_BYTES && (stats.mode & 0o400) !== 0;
      if (isEnvFile(path)) continue;
      if (isReadable || stats?.isSymbolicLink()) kept.push(`${path}\0`);
      else if (!stats?.isFile()) dropped.push(`${path}\0`);
      if (stats?.isFile() && (stats.mode & 0o077) === 0) this.#closed.add(path);
      else this.#closed.delete(path);
    }
    if (dropped.length > 0)
      await this.#git.bytes(['update-index', '-z', '--force-remove', '--stdin'], dropped.join(''));
    if (kept.length > 0)
      await this.#git.bytes(['update-index', '-z', '--add', '--remove', '--replace', '--stdin'], kept.join(''));
    writeFileSync(join(this.gitDir, NOTES), JSON.stringify({ ...this.notes, closed: [...this.#closed] }));
  }

  /** The contents in order, a few megabytes at a time. `undefined` is one that the repository has pruned. */
  async *contents(entries: Indexed[]): AsyncGenerator<Entry | undefined, void> {
    const ids = (some: Indexed[]): string => some.map(({ id }) => `${id}\n`).join('');
    const sizes =
      entries.length > 1
        ? (await this.#git.bytes(['cat-file', '--batch-check=%(objectsize)'], ids(entries))).toString().split('\n')
        : [];
    for (let from = 0, to = 0; from < entries.length; from = to) {
      for (let bytes = 0; to < entries.length && bytes < BATCH_BYTES; to++) bytes += Number(sizes[to]) || 0;
      const batch = await this.#git.bytes(['cat-file', '--batch=%(objectsize)'], ids(entries.slice(from, to)));
      let position = 0;
      for (const { mode } of entries.slice(from, to)) {
        const start = batch.indexOf('\n', position) + 1;
        const size = Number(batch.toString('latin1', position, start));
        position = Number.isNaN(size) ? start : start + size + 1;
        const kind = mode === '120000' ? 'link' : mode === '100755' ? 'executable' : 'file';
        yield Number.isNaN(size) ? undefined : { kind, content: batch.subarray(start, start + size) };
      }
    }
  }

  async #untracked(opened: string[] = []): Promise<string[]> {
    const listed = await this.#git.fields('ls-files', '-z', '--others', '--exclude-standard');
    const nested = listed.filter((path) => path.endsWith('/') && !opened.includes(path));
    if (nested.length === 0) return listed.filter((path) => !path.endsWith('/'));
    const [empty] = await this.#git.lines('hash-object', '-w', '--stdin');
    const doors = nested.map(
      (path) => `100644 ${empty}\t${shownPath(join(this.#git.folder, path, DOOR), this.root)}\0`,
    );
    await this.#git.bytes(['update-index', '-z', '--add', '--replace', '--index-info'], doors.join(''));
    return this.#untracked([...opened, ...nested]);
  }
}
