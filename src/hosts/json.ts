// jsonc-parser's own `modify` reformats the neighbouring lines and drops their comments, so these edits use only its offsets.
import { createScanner, type Node, parseTree, stripComments } from 'jsonc-parser';
import { parseJsonText } from '../core/json-text.ts';
import { type Format, lineEndOf, nested } from './format.ts';

function endOf({ offset, length }: Node): number {
  return offset + length;
}

function splice(text: string, from: number, to: number, inserted = ''): string {
  return text.slice(0, from) + inserted + text.slice(to);
}

/** Of two with the same key, hosts read the last. */
function propertyOf(object: Node | undefined, key: string): Node | undefined {
  return object?.children?.findLast((property) => property.children?.[0]?.value === key);
}

function nodeAt(text: string, path: string[]): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return path.reduce((node, key) => propertyOf(node, key)?.children?.[1], root);
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

function indentAt(text: string, offset: number): string {
  const lineStart = Math.max(text.lastIndexOf('\n', offset), text.lastIndexOf('\r', offset)) + 1;
  return /^[ \t]*/.exec(text.slice(lineStart, offset))?.[0] ?? '';
}

function indentStep(text: string): string {
  return /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
}

function spell(text: string, value: unknown, indent: string): string {
  return JSON.stringify(value, undefined, indentStep(text)).replaceAll('\n', lineEndOf(text) + indent);
}

function append(text: string, object: Node, key: string, value: unknown): string {
  const lineEnd = lineEndOf(text);
  const outer = indentAt(text, object.offset);
  const indent = outer + indentStep(text);
  const close = endOf(object) - 1;
  const at = text.slice(0, close).trimEnd().length;
  const last = object.children?.at(-1);
  const hasTrailingComma = last !== undefined && commaAfter(text, last) !== undefined;
  const property = `${lineEnd}${indent}${JSON.stringify(key)}: ${spell(text, value, indent)}`;
  const tail = hasTrailingComma ? ',' : !last && at === close ? lineEnd + outer : '';
  const added = splice(text, at, at, property + tail);
  return last && !hasTrailingComma ? splice(added, endOf(last), endOf(last), ',') : added;
}

function set(text: string, path: string[], value: unknown): string {
  const node = nodeAt(text, path);
  if (node) return splice(text, node.offset, endOf(node), spell(text, value, indentAt(text, node.offset)));
  const key = path.at(-1);
  if (key === undefined) {
    const gap = /[^\r\n]$/.test(text) ? lineEndOf(text) : '';
    return text + gap + spell(text, value, '') + lineEndOf(text);
  }
  const parent = nodeAt(text, path.slice(0, -1));
  return parent?.type === 'object'
    ? append(text, parent, key, value)
    : set(text, path.slice(0, -1), nested([key], value));
}

function remove(text: string, path: string[]): string {
  const property = nodeAt(text, path)?.parent;
  const object = property?.parent;
  if (!property || !object?.children) return text;
  const previous = object.children[object.children.indexOf(property) - 1];
  const ownComma = commaAfter(text, property);
  const commaBefore = ownComma === undefined && previous ? commaAfter(text, previous) : undefined;
  const before = text.slice(0, property.offset);
  const after = (ownComma === undefined ? text : splice(text, ownComma, ownComma + 1)).slice(endOf(property));
  // The line break before the property goes with it, unless a comment needs it for its end.
  const keepsBreak = !/^[ \t]*[\r\n]/.test(after) && stripComments(before) !== before;
  const head = keepsBreak ? before : before.trimEnd();
  const rest = head + (head.length === object.offset + 1 ? after.replace(/^\s+(?=\})/, '') : after);
  return remove(commaBefore === undefined ? rest : splice(rest, commaBefore, commaBefore + 1), path);
}

export const JSON_FORMAT: Format = { parse: (text) => parseJsonText(text, (why) => new Error(why)), set, remove };

/** What a file has beyond plain JSON, which not every host reads. The text must parse. */
export function extensionsIn(text: string): ('comments' | 'trailing commas')[] {
  const plain = stripComments(text);
  const hasTrailingComma = /,\s*[}\]]/.test(plain.replaceAll(/"(?:[^"\\]|\\.)*"/g, '""'));
  return [...(plain === text ? [] : ['comments' as const]), ...(hasTrailingComma ? ['trailing commas' as const] : [])];
}
