// Reading and writing single entries of a folder that a sandboxed command may have filled with links.
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { realPath, unlessMissing } from '../system/files.ts';
import { readRegularFile } from '../system/regular-file.ts';

/** Larger files are left out of snapshots, diffs and undo. */
export const MAX_TRACKED_BYTES = 50 * 2 ** 20;

export interface Entry {
  kind: 'file' | 'executable' | 'link';
  /** A link's content is its target. */
  content: Buffer;
}

/** A real path also differs where the file system spells a name in another case, or an accent in another form. */
function hasNoLink(path: string): boolean {
  if (existsSync(path) && realPath(path) === path) return true;
  const parent = dirname(path);
  return !unlessMissing(() => lstatSync(path))?.isSymbolicLink() && (parent === path || hasNoLink(parent));
}

/** Whether the way to an entry passes through no link. */
export function isDirect(folder: string, path: string): boolean {
  return hasNoLink(dirname(join(folder, path)));
}

/** `null` where there is no file; `undefined` where there is one that cannot be kept. */
export function readEntry(folder: string, path: string): Entry | null | undefined {
  const full = join(folder, path);
  const stats = isDirect(folder, path) ? unlessMissing(() => lstatSync(full)) : undefined;
  if (!stats || stats.isDirectory()) return null;
  if (stats.isSymbolicLink()) return { kind: 'link', content: readlinkSync(full, 'buffer') };
  const reading = readRegularFile(full, MAX_TRACKED_BYTES);
  return 'bytes' in reading ? { kind: stats.mode & 0o100 ? 'executable' : 'file', content: reading.bytes } : undefined;
}

export function removeEntry(folder: string, path: string): void {
  if (!isDirect(folder, path)) return;
  rmSync(join(folder, path), { force: true });
  try {
    for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) rmdirSync(join(folder, parent));
  } catch {
    // The first folder that is not empty ends the climb.
  }
}

export function writeEntry(folder: string, path: string, { kind, content }: Entry, isClosed: boolean): void {
  const full = join(folder, path);
  if (!isDirect(folder, path)) throw new Error(`${path} is behind a link`);
  mkdirSync(dirname(full), { recursive: true });
  const existing = unlessMissing(() => lstatSync(full));
  const draft = join(dirname(full), `.claude-bridge-${process.pid}.tmp`);
  try {
    if (kind === 'link') symlinkSync(content, draft);
    else
      writeFileSync(draft, content, {
        flag: 'wx',
        mode: (kind === 'executable' ? 0o777 : 0o666) & (isClosed ? 0o700 : 0o777),
      });
    if (kind !== 'link' && existing?.isFile()) {
      const mode = existing.mode & 0o666;
      chmodSync(draft, kind === 'executable' ? mode | ((mode & 0o444) >> 2) : mode);
    }
    if (existing?.isDirectory()) rmdirSync(full);
    renameSync(draft, full);
  } finally {
    rmSync(draft, { force: true });
  }
}
