// Writing a session's changes to the person's folder, or taking them back: all of them or none.
import { lstatSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BridgeError } from '../core/errors.ts';
import { shownPath } from '../core/paths.ts';
import { listed } from '../core/wording.ts';
import { unlessMissing } from '../system/files.ts';
import { type Entry, readEntry, removeEntry, writeEntry } from './entries.ts';
import type { Git } from './git.ts';
import { type Journal, reversed, type Step, type Version, versionOf } from './journal.ts';
import { isText } from './patch.ts';

/** Combines the session's change with a later edit of the same file, where the two do not touch. */
export type Merge = (base: Entry, theirs: Entry, ours: Entry) => Promise<Entry | undefined>;

export function gitMerge(git: Git, scratch: string): Merge {
  return async (base, theirs, ours) => {
    if (![base, theirs, ours].every((entry) => entry.kind !== 'link' && isText(entry))) return undefined;
    const folder = mkdtempSync(join(scratch, 'merge-'));
    try {
      for (const [name, { content }] of Object.entries({ base, theirs, ours }))
        writeFileSync(join(folder, name), content);
      const { exitCode, stdout } = await git.in(folder).attempt(['merge-file', '--stdout', 'theirs', 'base', 'ours']);
      return exitCode === 0 ? { kind: ours.kind === base.kind ? theirs.kind : ours.kind, content: stdout } : undefined;
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  };
}

/** Whether something that stays would be in a new file's way: a file or link above it, or a full folder in its place. */
function isObstructed(folder: string, path: string, isRemoved: (path: string) => boolean): boolean {
  for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) {
    const stats = unlessMissing(() => lstatSync(join(folder, parent)));
    if (stats && !stats.isDirectory()) return !isRemoved(parent);
  }
  const full = join(folder, path);
  if (!unlessMissing(() => lstatSync(full))?.isDirectory()) return false;
  const inside = readdirSync(full, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
  return inside.some(({ parentPath, name }) => !isRemoved(shownPath(join(parentPath, name), folder)));
}

function write(folder: string, steps: Step[], journal: Journal): void {
  // Removals come first, because a file may take the place of a folder.
  const ordered = [...steps.filter(({ after }) => !after), ...steps.filter(({ after }) => after)];
  const done: Step[] = [];
  const { closed } = journal.history();
  const perform = ({ path, after }: Step): void => {
    const entry = journal.entry(after);
    if (entry) writeEntry(folder, path, entry, closed.has(path));
    else removeEntry(folder, path);
  };
  try {
    for (const step of ordered) {
      perform(step);
      done.push(step);
    }
  } catch (error) {
    for (const step of reversed(done)) perform(step);
    throw error;
  }
}

/**
 * Takes the files through `steps`, and returns what that did to each. An edit made between two of the steps is merged
 * around. One made after them all is merged only by `apply`: whoever made it may rely on what an undo would remove.
 */
export async function land(
  folder: string,
  steps: Step[],
  journal: Journal,
  verb: 'apply' | 'undo',
  merge: Merge,
): Promise<Step[]> {
  const plan = new Map<string, Step>();
  const conflicts = new Set<string>();
  const current = (path: string): Version | undefined => {
    const entry = readEntry(folder, path);
    return entry === undefined ? undefined : versionOf(entry);
  };
  for (const { path, before, after } of steps) {
    const found = plan.has(path) ? plan.get(path)?.after : current(path);
    let next = found === before || found === after ? after : undefined;
    if (next === undefined && (verb === 'apply' || plan.has(path))) {
      const [base, theirs, ours] = [
        journal.entry(before),
        plan.has(path) ? journal.entry(found ?? null) : readEntry(folder, path),
        journal.entry(after),
      ];
      const merged = base && theirs && ours && (await merge(base, theirs, ours));
      if (merged && journal.keep(theirs) === found) next = journal.keep(merged);
    }
    if (found === undefined || next === undefined) conflicts.add(path);
    else plan.set(path, { path, before: plan.has(path) ? (plan.get(path)?.before ?? null) : found, after: next });
  }

  const changes = [...plan.values()].filter(({ before, after }) => before !== after);
  for (const { path, before, after } of changes) {
    const isStale = current(path) !== before;
    if (isStale || (after && isObstructed(folder, path, (other) => plan.get(other)?.after === null)))
      conflicts.add(path);
  }
  if (conflicts.size > 0) {
    throw new BridgeError(
      'conflict',
      `Nothing was changed: ${verb} would overwrite later edits to ${listed([...conflicts].toSorted())}.`,
      'Look at the diff and change those files by hand, or set the later edits aside and try again.',
    );
  }
  write(folder, changes, journal);
  return changes;
}
