export type Table = Record<string, unknown>;

/** A kind of config file. Each edit leaves the rest of the text as it was. */
export interface Format {
  /** Throws an error that names the line, and quotes nothing: these files hold keys. */
  parse(text: string): unknown;
  set(text: string, path: string[], value: unknown): string;
  remove(text: string, path: string[]): string;
}

export function lineEndOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

/** `{a: {b: value}}` for the path `a`, `b`. */
export function nested(path: string[], value: unknown): unknown {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value);
}

/** A copy with the value at a path replaced, or without it if the value is `undefined`. */
export function withValue(table: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const copy: Table = { ...(table as Table | undefined) };
  copy[key] = withValue(copy[key], rest, value);
  if (copy[key] === undefined) delete copy[key];
  return copy;
}
