// All that the CLI prints passes through here, so that no text from a model or a repository can act on the terminal.
import { describeError, type ErrorCode } from '../core/errors.ts';
import { printable } from '../core/wording.ts';
import type { View } from '../operations/protocol.ts';

export const EXIT = { failed: 1, badInput: 2, unfinished: 3, timeout: 124, cancelled: 130 };

function endLine(text: string): string {
  return text.endsWith('\n') ? text : `${text}\n`;
}

export function print(text: string): void {
  process.stdout.write(endLine(printable(text)));
}

export function printJson(value: unknown, indent = 2): void {
  print(JSON.stringify(value, undefined, indent));
}

/** What is not the answer goes to standard error, so that a pipe gets the answer alone. */
export function remark(text: string): void {
  process.stderr.write(endLine(printable(text)));
}

export function printView({ body, footer, exact }: View): void {
  if (exact && !process.stdout.isTTY) process.stdout.write(body);
  else if (body) print(body);
  if (footer) remark(footer);
}

export function exitCodeOf(code: ErrorCode): number {
  if (code === 'timeout' || code === 'cancelled') return EXIT[code];
  const isBadInput =
    (code.startsWith('invalid_') && code !== 'invalid_output') ||
    code.endsWith('_not_found') ||
    code === 'not_permitted';
  return isBadInput ? EXIT.badInput : EXIT.failed;
}

export function printFailure(thrown: unknown, asJson: boolean): void {
  const error = describeError(thrown);
  if (asJson) printJson({ error });
  else remark(`Error (${error.code}): ${error.message}\n${error.hint}`);
  process.exitCode = exitCodeOf(error.code);
}
