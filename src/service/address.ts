import { randomBytes } from 'node:crypto';
import { chmodSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { BridgeError } from '../core/errors.ts';
import type { Layout } from '../settings/layout.ts';
import { makePrivateFolder, readText, realPath, replacePrivateFile } from '../system/files.ts';
import { hashOf } from '../system/hash.ts';

/** macOS allows 104 bytes in a socket's path, and Linux 108. */
const LONGEST_SOCKET_PATH = 100;

export interface Address {
  path: string;
  /** A named pipe has no folder to guard it, so on Windows a client must show this. */
  token?: string;
}

/** A client sends its keys to whatever listens there, so the folder must be ours alone. */
function ownFolder(path: string): string {
  const stats = lstatSync(makePrivateFolder(path));
  if (!stats.isDirectory() || stats.uid !== process.getuid?.()) {
    throw new BridgeError(
      'service_unavailable',
      `${path} belongs to another user.`,
      'Remove it, or set CLAUDE_BRIDGE_DIR to a folder of your own.',
    );
  }
  if (stats.mode & 0o077) chmodSync(path, 0o700);
  return path;
}

/** `renew` is for a starting service: a pipe name that was used before may have been taken by someone else. */
export function addressOf({ state }: Layout, renew = false, name = 'service'): Address {
  if (process.platform === 'win32') {
    const file = join(makePrivateFolder(state), `${name}.token`);
    if (renew) replacePrivateFile(file, randomBytes(32).toString('hex'));
    const token = readText(file) ?? randomBytes(32).toString('hex');
    return { path: String.raw`\\.\pipe\claude-bridge-` + hashOf(token), token };
  }
  const folder = ownFolder(realPath(state));
  const path = join(folder, `${name}.sock`);
  if (Buffer.byteLength(path) <= LONGEST_SOCKET_PATH) return { path };
  // Not TMPDIR, which differs between hosts.
  return { path: join(ownFolder(`/tmp/claude-bridge-${process.getuid?.()}`), `${hashOf(path, 16)}.sock`) };
}

/** Where a starting service listens for attached terminals, which speak HTTP. */
export function terminalAddressOf(layout: Layout): Address {
  return addressOf(layout, true, 'live');
}
