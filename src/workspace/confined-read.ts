import { resolve } from 'node:path';
import { messageOf } from '../core/errors.ts';
import { isInside } from '../core/paths.ts';
import type { Profile } from '../settings/profile.ts';
import { realPath } from '../system/files.ts';
import { type Reading, readRegularFile } from '../system/regular-file.ts';
import { isCredentialStore } from './folders.ts';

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
