import { BridgeError } from './errors.ts';

/** A place in a text: `version` names the text (a turn, or one state of a diff). */
export interface Cursor {
  version: string;
  offset: number;
}

export function formatCursor({ version, offset }: Cursor): string {
  return `${version}:${offset}`;
}

export function badCursor(why: string): BridgeError {
  return new BridgeError('invalid_input', why, 'Pass a nextCursor exactly as it was returned, or leave cursor out.');
}

export function parseCursor(cursor: string): Cursor {
  const [, version, offset] = /^(\w+):(\d+)$/.exec(cursor) ?? [];
  if (!version) throw badCursor(`${JSON.stringify(cursor)} is not a cursor.`);
  return { version, offset: Number(offset) };
}

/** One page, ending at a line break where one is near. Hosts cut by size, so a character counts as its bytes in UTF-8. */
export function page(whole: string, { version, offset }: Cursor, size: number): { text: string; nextCursor?: string } {
  if (offset > whole.length) throw badCursor('The cursor is past the end of the text.');
  const start = whole.slice(offset, offset + size);
  const fitting =
    Buffer.byteLength(start) <= size ? start.length : new TextEncoder().encodeInto(start, new Uint8Array(size)).read;
  if (offset + fitting === whole.length) return { text: start };
  const longest = start.slice(0, fitting);
  const lineEnd = longest.lastIndexOf('\n') + 1;
  const text = lineEnd > fitting * 0.8 ? longest.slice(0, lineEnd) : longest;
  return { text, nextCursor: formatCursor({ version, offset: offset + text.length }) };
}
