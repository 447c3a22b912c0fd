import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser';

/** JSON as people save it: a byte-order mark, comments and trailing commas are fine. An empty text is `undefined`. */
export function parseJsonText(text: string, failure: (why: string) => Error): unknown {
  const errors: ParseError[] = [];
  const bare = text.replace(/^\uFEFF/, '');
  let value: unknown;
  try {
    value = parse(bare, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch {
    throw failure('it is nested too deeply');
  }
  const [first] = errors;
  if (!first) return value;
  const problem = printParseErrorCode(first.error)
    .replaceAll(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  throw failure(`${problem} on line ${bare.slice(0, first.offset).split('\n').length}`);
}
