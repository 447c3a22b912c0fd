import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { systemCode } from '../core/errors.ts';

export const PRIVATE_FILE = 0o600;

export function isMissing(error: unknown): boolean {
  return systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR';
}

/** What `action` returns, or nothing if the file that it touches is not there. */
export function unlessMissing<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** UTF-8, or what a byte-order mark says. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, 'utf-8');
}

export function readText(path: string): string | undefined {
  return existsSync(path) ? unlessMissing(() => decodeText(readFileSync(path))) : undefined;
}

export function makePrivateFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** Readers see the old content or the new, never a part. */
export function replacePrivateFile(path: string, content: string | Uint8Array): void {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, content, { mode: PRIVATE_FILE });
  renameSync(draft, path);
}

/** The path with its links resolved, as far as it exists. */
export function realPath(path: string): string {
  // Asking first is several times cheaper than an exception, and every call looks up many paths that are not there.
  const real = existsSync(path) ? unlessMissing(() => realpathSync.native(path)) : undefined;
  const parent = dirname(path);
  return real ?? (parent === path ? path : join(realPath(parent), basename(path)));
}

/** Changes whenever the file is written, replaced, made or removed. */
export function stampOf(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : '-';
  } catch {
    return '?';
  }
}

/** Relative entries of PATH are skipped: they would find a repository's own files. */
export function findProgram(name: string, searchPath = ''): string | undefined {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  return searchPath
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, file))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}
