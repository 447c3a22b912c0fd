import { parse, parseDocument, patch, stringify } from '@decimalturn/toml-patch';
import { type Format, lineEndOf, nested, withValue } from './format.ts';

/** Tables get a header of their own down to `[mcp_servers.NAME.env]`, as Codex writes them. */
const HEADERS = { inlineTableStart: 3, bracketSpacing: false };

function isEntry(path: string[]): boolean {
  return path.length === 2;
}

function parseToml(text: string): unknown {
  try {
    return parse(text);
  } catch (error) {
    const { line } = error as { line?: number };
    throw new Error(`invalid TOML${line ? ` on line ${line}` : ''}`);
  }
}

/** The text with a table added at its end, if TOML allows that there. A patch would put it on one long line at the top. */
function appended(text: string, path: string[], value: unknown): string | undefined {
  const lineEnd = lineEndOf(text);
  const written = stringify(nested(path, value), HEADERS);
  const table = written.slice(written.indexOf(`[${path.join('.')}]`)).replaceAll('\n', lineEnd);
  const gap = text === '' ? '' : text.endsWith('\n') ? lineEnd : lineEnd + lineEnd;
  try {
    parse(text + gap + table);
    return text + gap + table;
  } catch {
    return undefined;
  }
}

function patched(text: string, path: string[], value: unknown): string {
  return patch(text, withValue(parse(text), path, value));
}

/** The first and last line of each table and statement at or below a path, counted from 1. */
function linesOf(text: string, path: string[]): [number, number][] {
  const isWithin = (keys: string[]): boolean => path.every((key, at) => keys[at] === key);
  return parseDocument(text).cst.flatMap((block): [number, number][] => {
    const header = 'items' in block ? block.key.item.value : [];
    const statements = ('items' in block ? block.items : [block]).filter((item) => 'equals' in item);
    if (isWithin(header)) return [[block.loc.start.line, statements.at(-1)?.loc.end.line ?? block.loc.start.line]];
    // A dotted key may be all that declares its table, and the entry's tables must stay.
    return statements
      .filter(({ key }) => (isEntry(path) || key.value.length === 1) && isWithin([...header, ...key.value]))
      .map(({ loc }) => [loc.start.line, loc.end.line]);
  });
}

/** Whole lines go, each table with the blank line above it. A patch would take the comments next to them as well. */
function remove(text: string, path: string[]): string {
  const ranges = linesOf(text, path);
  if (ranges.length === 0) return patched(text, path, undefined);
  const lines = text.split(/(?<=\n)/);
  const isGapAbove = (first: number, line: number): boolean =>
    line === first - 1 && !lines[line - 1]?.trim() && /^\s*\[/.test(lines[line] ?? '');
  const goes = (line: number): boolean =>
    ranges.some(([first, last]) => (line >= first && line <= last) || isGapAbove(first, line));
  return lines.filter((_, at) => !goes(at + 1)).join('');
}

export const TOML_FORMAT: Format = {
  parse: parseToml,
  set: (text, path, value) => (isEntry(path) && appended(text, path, value)) || patched(text, path, value),
  remove,
};
