// What a killed process leaves in a session's folder.
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Ownership } from '../../system/ownership.ts';
import { identify } from '../../system/process-identity.ts';
import type { Store } from './store.ts';

/** A folder has no owner for a moment after it is made. */
const NEWBORN_MS = 500;

/** Removes a dead owner's mark and drafts, and the whole session if it was killed before its first event. */
export function clearDebris(store: Store, id: string): void {
  const folder = join(store.folder, id);
  const session = store.open(id);
  if (session.isInUse || new Ownership(join(folder, 'owner')).holder() !== undefined) return;
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const isBlank = session.shelf.size('log.jsonl') === 0 && names.every((name) => /^(?:owner|log\.jsonl)$/.test(name));
  if (isBlank && Date.now() - statSync(folder).mtimeMs > NEWBORN_MS) return store.remove(id);
  for (const name of names) {
    const writer = /\.(\d+)\.tmp$/.exec(name)?.[1];
    if (writer && !identify(Number(writer))) rmSync(join(folder, name), { force: true });
  }
  if (!isBlank && names.includes('owner')) session.hold()();
}
