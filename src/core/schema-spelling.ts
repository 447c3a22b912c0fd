// Claude Code normalises a tool's schema, so the model reads `m²` as `m2` and `（` as `(`, and answers in kind.
import { isObject } from './json.ts';

/** The names and fixed values in a schema. */
function literalsIn(node: unknown, isData = false): string[] {
  if (typeof node === 'string') return isData ? [node] : [];
  if (Array.isArray(node)) return node.flatMap((item) => literalsIn(item, isData));
  return Object.entries(isObject(node) ? node : {}).flatMap(([key, value]) => [
    key,
    ...literalsIn(value, isData || key === 'enum' || key === 'const'),
  ]);
}

/** Gives an answer the schema's own spelling back. Values are touched only where the answer fits no other way. */
export function respeller(schema: object, fits: (value: unknown) => boolean): (value: unknown) => unknown {
  const literals = new Set(literalsIn(schema));
  const own = new Map<string, string>();
  for (const literal of literals) {
    const shown = literal.normalize('NFKC').replaceAll(/[\p{Cf}\p{Co}\p{Cn}]/gu, '');
    if (!literals.has(shown)) own.set(shown, literal);
  }

  function respell(value: unknown, withValues: boolean): unknown {
    if (typeof value === 'string') return withValues ? (own.get(value) ?? value) : value;
    if (Array.isArray(value)) return value.map((item) => respell(item, withValues));
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [own.get(key) ?? key, respell(item, withValues)]),
    );
  }

  return (value) => {
    if (own.size === 0) return value;
    const named = respell(value, false);
    return fits(named) ? named : respell(value, true);
  };
}
