import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { VERSION } from '../core/version.ts';
import type { Build } from './wire.ts';

/** The build puts every entry point and chunk in one folder. */
export function serviceProgram(): string {
  return fileURLToPath(new URL('service.js', import.meta.url));
}

export function currentBuild(): Build {
  return { version: VERSION, time: statSync(serviceProgram(), { throwIfNoEntry: false })?.mtimeMs ?? 0 };
}
