import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Profile } from '../settings/profile.ts';
import { makePrivateFolder, PRIVATE_FILE } from '../system/files.ts';
import type { Binary } from './binary.ts';

/** What it takes to open a browser, which a headless turn never needs. */
const DESKTOP =
  /^(?:BROWSER|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_\w+|WSL_\w+|SSH_CONNECTION|TERM)$/;

/**
 * Runs Claude Code's own OAuth flow for one server, on this terminal. Claude Code keeps the token in its own store under
 * the server's name and address, where later turns find it. Returns whether it succeeded.
 */
export async function logInToServer(
  binary: Binary,
  profile: Profile,
  name: string,
  server: object,
  opensBrowser: boolean,
): Promise<boolean> {
  const folder = mkdtempSync(join(makePrivateFolder(profile.layout.state), 'login-'));
  try {
    // A file and not an argument, because the server's headers may be secret.
    writeFileSync(join(folder, '.mcp.json'), JSON.stringify({ mcpServers: { [name]: server } }), {
      mode: PRIVATE_FILE,
    });
    const desktop = Object.fromEntries(Object.entries(profile.env).filter(([variable]) => DESKTOP.test(variable)));
    const settings = ['--settings', JSON.stringify({ enableAllProjectMcpServers: true })];
    const args = [...settings, 'mcp', 'login', ...(opensBrowser ? [] : ['--no-browser']), '--', name];
    const child = spawn(binary.path, args, { cwd: folder, env: { ...desktop, ...profile.childEnv }, stdio: 'inherit' });
    const [exitCode] = (await once(child, 'exit')) as [number | null];
    return exitCode === 0;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
