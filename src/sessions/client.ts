import type { Keeper } from '../claude/pool.ts';
import type { Environment } from '../core/settings.ts';

/** A person can approve. A caller is a model or a remote program that may have been misled, and can only narrow. */
export type Role = 'person' | 'caller';

/** What a client says about itself when it connects. It is kept in memory only. */
export interface ClientInfo {
  env: Environment;
  cwd: string;
  role: Role;
  /** It comes and goes, as the CLI does, so its processes stay warm for the next one. */
  transient?: boolean;
}

export interface Client extends Keeper {
  readonly info: ClientInfo;
  closed: boolean;
}
