import { isUtf8 } from 'node:buffer';
import { structuredPatch } from 'diff';
import type { Entry } from './entries.ts';

const MODES = { file: '100644', executable: '100755', link: '120000' };
/** Past this many changed lines, the search for a short diff costs more than it is worth. */
const MAX_EDIT_LENGTH = 2000;
/** A larger file is shown as if it were binary. */
const LARGEST_SHOWN = 5 * 2 ** 20;
const NO_NEWLINE = String.raw`\ No newline at end of file`;

export function isText(entry: Entry | null): boolean {
  return !entry || (isUtf8(entry.content) && !entry.content.includes(0));
}

function marked(mark: string, text: string): { count: number; lines: string[] } {
  const lines = text
    ? text
        .replace(/\n$/, '')
        .split('\n')
        .map((line) => mark + line)
    : [];
  return { count: lines.length, lines: text && !text.endsWith('\n') ? [...lines, NO_NEWLINE] : lines };
}

function range(start: number, count: number): string {
  return `${count === 0 ? start - 1 : start},${count}`;
}

function hunks(before: string, after: string): string[] {
  const found =
    before && after
      ? structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDIT_LENGTH })
      : undefined;
  if (found) {
    return found.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) =>
      [`@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`].concat(lines),
    );
  }
  const [removed, added] = [marked('-', before), marked('+', after)];
  return [`@@ -${range(1, removed.count)} +${range(1, added.count)} @@`].concat(removed.lines, added.lines);
}

function quoted(name: string): string {
  return /["\\\p{Cc}]/u.test(name) ? JSON.stringify(name) : name;
}

/** One file's change in git's format. */
export function patchOf(path: string, before: Entry | null, after: Entry | null): string {
  if (before && after && (before.kind === 'link') !== (after.kind === 'link'))
    return patchOf(path, before, null) + patchOf(path, null, after);
  const [a, b] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  const [from, to] = [before ? a : '/dev/null', after ? b : '/dev/null'];
  const header = [`diff --git ${a} ${b}`];
  if (!before && after) header.push(`new file mode ${MODES[after.kind]}`);
  if (before && !after) header.push(`deleted file mode ${MODES[before.kind]}`);
  if (before && after && before.kind !== after.kind)
    header.push(`old mode ${MODES[before.kind]}`, `new mode ${MODES[after.kind]}`);

  const [old, current] = [before?.content ?? Buffer.alloc(0), after?.content ?? Buffer.alloc(0)];
  const body = old.equals(current)
    ? []
    : isText(before) && isText(after) && Math.max(old.length, current.length) <= LARGEST_SHOWN
      ? [`--- ${from}`, `+++ ${to}`].concat(hunks(old.toString(), current.toString()))
      : [`Binary files ${from} and ${to} differ`];
  return `${header.concat(body).join('\n')}\n`;
}
