import { userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import { path } from '../core/setting-values.ts';
import { BridgeError, messageOf } from '../core/errors.ts';
import type { Environment } from '../core/settings.ts';

/** Where the bridge keeps things. */
export interface Layout {
  home: string;
  dir: string;
  settingsFile: string;
  mcp: string;
  state: string;
  worktrees: string;
  /** What sandboxed package managers download. It is outside `dir`, which the sandbox cannot see. */
  cache: string;
}

/** The only read of the process's environment: everything else is handed a client's. */
export function ownEnvironment(): Environment {
  return { ...process.env };
}

function chosenFolder(value: string, home: string): string {
  try {
    return path(value, home);
  } catch (error) {
    const message = `CLAUDE_BRIDGE_DIR is ${JSON.stringify(value)}, but must be ${messageOf(error)}.`;
    throw new BridgeError('invalid_settings', message, 'Correct or remove it.');
  }
}

/** It depends on the home folder alone, because hosts pass different environments and must find the same service. */
export function layoutOf(env: Environment): Layout {
  const home = resolve((process.platform === 'win32' ? env.USERPROFILE : env.HOME) || userInfo().homedir);
  const dir = env.CLAUDE_BRIDGE_DIR?.trim() ? chosenFolder(env.CLAUDE_BRIDGE_DIR, home) : join(home, '.claude-bridge');
  return {
    home,
    dir,
    settingsFile: join(dir, 'settings.json'),
    mcp: join(dir, 'mcp'),
    state: join(dir, 'state'),
    worktrees: join(dir, 'worktrees'),
    cache: join(home, '.cache', 'claude-bridge'),
  };
}
