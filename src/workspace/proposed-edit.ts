import { resolve } from 'node:path';
import { shownPath } from '../core/paths.ts';
import { pathOf, textArgument, type ToolCall } from '../core/tools.ts';
import { realPath } from '../system/files.ts';
import type { Profile } from '../settings/profile.ts';
import { readConfined } from './confined-read.ts';
import { type Entry, MAX_TRACKED_BYTES } from './entries.ts';
import { patchOf } from './patch.ts';

function file(text: string): Entry {
  return { kind: 'file', content: Buffer.from(text) };
}

/** The file that a Write or Edit would really change, links resolved, and the diff that it would make. */
export function proposedEdit(call: ToolCall, folder: string, profile: Profile): { path: string; diff?: string } {
  const full = realPath(resolve(folder, pathOf(call) ?? ''));
  const path = shownPath(full, folder);
  const reading = readConfined(full, folder, profile, MAX_TRACKED_BYTES);
  const current = 'bytes' in reading ? reading.bytes.toString() : undefined;
  const [content, old, replacement] = ['content', 'old_string', 'new_string'].map((name) => textArgument(call, name));
  if (content !== undefined)
    return { path, diff: patchOf(path, current === undefined ? null : file(current), file(content)) };
  if (old === undefined || replacement === undefined) return { path };
  const before = old && current?.includes(old) ? current : old;
  const after =
    call.input.replace_all && old ? before.replaceAll(old, () => replacement) : before.replace(old, () => replacement);
  return { path, diff: patchOf(path, file(before), file(after)) };
}
