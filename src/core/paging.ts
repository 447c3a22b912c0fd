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

/** One page, ending at a line break where one is near and never inside a character. */
export function page(whole: string, { version, offset }: Cursor, size: number): { text: string; nextCursor?: string } {
  if (offset > whole.length) throw badCursor('The cursor is past the end of the text.');
  if (whole.length - offset <= size) return { text: whole.slice(offset) };
  const longest = whole.slice(offset, offset + size);
  const lineEnd = longest.lastIndexOf('\n') + 1;
  const text = lineEnd > size * 0.8 ? longest.slice(0, lineEnd) : longest.replace(/[\uD800-\uDBFF]$/, '');
  return { text, nextCursor: formatCursor({ version, offset: offset + text.length }) };
}
