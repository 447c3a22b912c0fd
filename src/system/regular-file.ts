import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { messageOf } from '../core/errors.ts';
import { isMissing } from './files.ts';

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
