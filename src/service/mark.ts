import { join } from 'node:path';
import type { Layout } from '../settings/layout.ts';
import { Ownership } from '../system/ownership.ts';

/** Names the service's process, so that `service stop` can end one that no longer answers. */
export function serviceMark({ state }: Layout): Ownership {
  return new Ownership(join(state, 'service.pid'));
}
