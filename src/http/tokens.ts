import { randomBytes } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Environment, PREFIX, settingName } from '../core/settings.ts';
import { layoutOf } from '../settings/layout.ts';
import { loadSettings } from '../settings/load.ts';
import { makePrivateFolder, PRIVATE_FILE, readText, replacePrivateFile } from '../system/files.ts';

export interface Token {
  value: string;
  /** The setting's variable. */
  variable: string;
  /** Where it is kept, if it was generated. */
  file?: string;
  /** Where to find it, for a refusal. Strangers read that, so it has no path of the machine in it. */
  place: string;
}

/** The setting's value, else a generated token that stays the same from one run to the next. */
export function loadToken(env: Environment, setting: 'token' | 'apiToken'): Token {
  const name = settingName(setting);
  const variable = PREFIX + name;
  const chosen = loadSettings(env)[setting];
  if (chosen) return { value: chosen, variable, place: variable };
  const file = join(makePrivateFolder(layoutOf(env).state), name.toLowerCase().replace('_', '-'));
  const kept = readText(file)?.trim();
  const value = kept || `cb-${randomBytes(24).toString('hex')}`;
  if (kept) chmodSync(file, PRIVATE_FILE);
  else replacePrivateFile(file, `${value}\n`);
  return { value, variable, file, place: `state/${basename(file)} of the bridge's folder` };
}
