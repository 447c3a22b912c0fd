import { isUtf8 } from 'node:buffer';
import { extname } from 'node:path';
import { BridgeError } from '../core/errors.ts';
import { expandHome, shownPath } from '../core/paths.ts';
import { formatRule, type Rule } from '../core/rules.ts';
import type { Profile } from '../settings/profile.ts';
import { decodeText } from '../system/files.ts';
import { megabytes, type Refusal } from '../system/regular-file.ts';
import { readConfined } from './confined-read.ts';
import { ruleAgainstReading } from './deny-rules.ts';

export const LIMITS = { files: 200, textBytes: 4 * 2 ** 20, fileBytes: 20 * 2 ** 20, totalBytes: 60 * 2 ** 20 };

export type Block =
  | { type: 'text'; text: string }
  | { type: 'image' | 'document'; source: { type: 'base64'; media_type: string; data: string } };

/** Claude Code turns a broken image into a note without saying so. So each kind has a test for being whole. */
const MEDIA: Record<string, (bytes: Buffer) => boolean> = {
  'image/png': (bytes) => bytes.lastIndexOf('IEND') >= 0,
  'image/jpeg': (bytes) => bytes.lastIndexOf(Buffer.from([0xff, 0xd9])) >= 0,
  'image/gif': (bytes) => bytes.lastIndexOf(Buffer.from([0x00, 0x3b])) >= Math.max(13, bytes.length - 64),
  'image/webp': (bytes) => bytes.readUInt32LE(4) + 8 <= bytes.length,
  'image/bmp': (bytes) => bytes.length > 26 && bytes.readUInt32LE(2) <= bytes.length,
  'application/pdf': (bytes) => bytes.lastIndexOf('%%EOF') >= 0,
};
const MEDIA_NAME = /^\.(?:png|jpe?g|gif|webp|bmp|pdf)$/i;

const NAME_IT = 'Name it in the prompt instead: Claude can read a file in the folder in parts.';
const HINTS: Record<Refusal, string> = {
  outside: 'Copy it into the folder, or pass a cwd that contains it.',
  secret: 'Leave it out. Credential stores are never sent to the model.',
  missing: "Check the spelling. Paths are relative to the session's folder; wildcards are not expanded.",
  folder: 'List its files, or name the folder in the prompt.',
  special: 'Save its content to a file first.',
  large: NAME_IT,
  unreadable: "Check the file's permissions.",
};

function badFile(name: string, detail: string, hint: string): BridgeError {
  return new BridgeError('invalid_file', `The file ${name} ${detail}.`, hint);
}

function textOf(bytes: Buffer): string | undefined {
  const text = decodeText(bytes);
  return text.includes('\0') || (text.includes('\uFFFD') && !isUtf8(bytes)) ? undefined : text;
}

async function mediaBlock(name: string, bytes: Buffer): Promise<Block> {
  const { fileTypeFromBuffer } = await import('file-type/core');
  const found = await fileTypeFromBuffer(bytes);
  const mime = found?.mime.replace('apng', 'png') ?? '';
  const isWhole = MEDIA[mime];
  if (isWhole?.(bytes)) {
    const source = { type: 'base64', media_type: mime, data: bytes.toString('base64') } as const;
    return { type: mime === 'application/pdf' ? 'document' : 'image', source };
  }
  if (isWhole || (!found && MEDIA_NAME.test(extname(name))))
    throw badFile(name, 'is damaged or cut short', 'Save or export it again.');
  throw badFile(
    name,
    found
      ? `is of a kind that Claude cannot read (${found.mime})`
      : 'is binary, or text in an encoding other than UTF-8 or UTF-16',
    'Save it as UTF-8 text, an image (png, jpg, gif, webp, bmp) or a PDF.',
  );
}

function overLimit(what: string, limit: number): BridgeError {
  const hint = 'Send less. Claude can read files in the folder in parts if you name them and do not attach them.';
  return new BridgeError('invalid_input', `${what} more than ${megabytes(limit)}, which is the limit.`, hint);
}

/** The message for Claude: each file as a block of its own kind, then the prompt. */
export async function composeMessage(
  prompt: string,
  files: string[],
  folder: string,
  profile: Profile,
  denied: readonly Rule[] = [],
): Promise<Block[]> {
  const blocks: Block[] = [];
  const seen = new Set<string>();
  let textBytes = Buffer.byteLength(prompt);
  let totalBytes = 0;
  if (textBytes > LIMITS.textBytes) throw overLimit('The prompt has', LIMITS.textBytes);
  for (const name of files) {
    const reading = readConfined(expandHome(name, profile.layout.home), folder, profile, LIMITS.fileBytes);
    if ('refusal' in reading) {
      const isForbidden = reading.refusal === 'outside' || reading.refusal === 'secret';
      throw new BridgeError(
        isForbidden ? 'not_permitted' : 'invalid_file',
        `The file ${name} ${reading.detail}.`,
        HINTS[reading.refusal],
      );
    }
    const { bytes, path } = reading;
    const rule = ruleAgainstReading(denied, path);
    if (rule) {
      const message = `The file ${name} is closed to Claude by the rule ${formatRule(rule)}.`;
      throw new BridgeError('not_permitted', message, "Leave it out. The rule is in Claude Code's own settings.");
    }
    if (seen.has(path)) continue;
    seen.add(path);
    totalBytes += bytes.length;
    if (totalBytes > LIMITS.totalBytes) throw overLimit(`With ${name}, the files have`, LIMITS.totalBytes);

    const label = `<file path=${JSON.stringify(shownPath(path, folder))}`;
    const text = MEDIA_NAME.test(extname(name)) ? undefined : textOf(bytes);
    if (text === undefined) {
      blocks.push({ type: 'text', text: `${label} />` }, await mediaBlock(name, bytes));
      continue;
    }
    textBytes += Buffer.byteLength(text);
    if (textBytes > LIMITS.textBytes)
      throw badFile(name, `takes the text past the limit of ${megabytes(LIMITS.textBytes)}`, NAME_IT);
    blocks.push({ type: 'text', text: `${label}>\n${text}\n</file>` });
  }
  return [...blocks, { type: 'text', text: prompt }];
}
