import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '../core/errors.ts';
import { isInside } from '../core/paths.ts';
import type { Profile } from '../settings/profile.ts';
import { isMissing, realPath } from '../system/files.ts';
import { isCredentialStore } from './folders.ts';

export type Refusal = 'outside' | 'secret' | 'missing' | 'folder' | 'special' | 'large' | 'unreadable';
export type Reading = { bytes: Buffer; path: string } | { refusal: Refusal; detail: string };

export function megabytes(bytes: number): string {
  return `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}

/** Reads a real path. A pipe cannot block it, and a link swapped in after the checks is not followed. */
export function readRegularFile(path: string, maxBytes: number): Reading {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(file);
    if (stats.isDirectory()) return { refusal: 'folder', detail: 'is a folder' };
    if (!stats.isFile()) return { refusal: 'special', detail: 'is not a regular file' };
    if (stats.size > maxBytes)
      return { refusal: 'large', detail: `has ${megabytes(stats.size)}; the limit is ${megabytes(maxBytes)}` };
    return { bytes: readFileSync(file), path };
  } catch (error) {
    if (isMissing(error)) return { refusal: 'missing', detail: 'does not exist' };
    return { refusal: 'unreadable', detail: `cannot be read (${messageOf(error)})` };
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** The bridge's own read of a file on Claude's behalf: inside `folder` by real path, and never a credential store. */
export function readConfined(given: string, folder: string, profile: Profile, maxBytes: number): Reading {
  let path: string;
  try {
    path = realPath(resolve(folder, given));
  } catch (error) {
    return { refusal: 'unreadable', detail: `cannot be read (${messageOf(error)})` };
  }
  if (!isInside(path, folder)) return { refusal: 'outside', detail: `is outside the session's folder, ${folder}` };
  if (isCredentialStore(path, profile)) return { refusal: 'secret', detail: 'holds credentials' };
  return readRegularFile(path, maxBytes);
}
