import type { Profile } from '../settings/profile.ts';
import { run } from '../system/run.ts';
import { parseRecord } from '../system/shelf.ts';
import type { Binary } from './binary.ts';

export interface LoginStatus {
  method: string;
  /** Whether there are credentials. Only a real call can tell whether they are valid. */
  loggedIn: boolean;
  billed: boolean;
  configDir: string;
}

/** Asks Claude Code about its own login. The bridge never reads the tokens. */
export async function describeLogin(
  { login, childEnv, claudeDir, layout }: Profile,
  binary: Binary | undefined,
): Promise<LoginStatus> {
  const known = { ...login, loggedIn: login.method !== 'subscription', configDir: claudeDir };
  if (known.loggedIn || !binary) return known;
  const { stdout } = await run(binary.path, ['auth', 'status'], {
    cwd: layout.state,
    env: childEnv,
    timeoutMs: 15_000,
  });
  const status = parseRecord(stdout.toString()) as { loggedIn?: boolean; apiKeySource?: string } | undefined;
  return {
    ...known,
    loggedIn: status?.loggedIn === true,
    ...(status?.apiKeySource && { method: 'console', billed: true }),
  };
}
