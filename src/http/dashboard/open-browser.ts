import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Environment } from '../../core/settings.ts';
import { layoutOf } from '../../settings/layout.ts';
import { findProgram, makePrivateFolder, replacePrivateFile } from '../../system/files.ts';

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };

/**
 * Every user of a machine can read a program's arguments, so the browser is not given the link. It is given a private
 * file that leads there. Returns that file, or nothing if there is no way to open a browser.
 */
export function openBrowser(link: URL, env: Environment): string | undefined {
  const opener = findProgram(OPENERS[process.platform] ?? 'xdg-open', env.PATH ?? env.Path);
  if (!opener) return undefined;
  const file = join(makePrivateFolder(layoutOf(env).state), `dashboard-${link.port}.html`);
  replacePrivateFile(file, `<!doctype html><meta http-equiv="refresh" content="0;url=${link.href}">\n`);
  spawn(opener, [pathToFileURL(file).href], { env, stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
  return file;
}
