import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Binaries } from '../claude/binary.ts';
import { BridgeError } from '../core/errors.ts';
import type { Environment } from '../core/settings.ts';
import { interactiveEnvironment, launchHidden, launchVisible } from '../live/launched.ts';
import { loadProfile, type Profile } from '../settings/profile.ts';
import { makePrivateFolder, PRIVATE_FILE } from '../system/files.ts';
import { readMcpConfig } from '../workspace/mcp-config.ts';
import { EXIT, remark } from './output.ts';

/** Claude Code's flow insists on a terminal, so without one it gets a hidden one whose lines are passed on. */
async function runOnTerminal(program: string, args: string[], env: Environment): Promise<number> {
  if (process.stdin.isTTY) {
    // Ctrl-C reaches Claude Code too, and this process stays to tidy up after it.
    process.on('SIGINT', () => {});
    return launchVisible(program, args, env).exited;
  }
  const claude = launchHidden(program, args, env);
  const shown = new Set<string>();
  const show = (): void => {
    for (const line of claude.screen().split('\n')) if (line && !shown.has(line) && shown.add(line)) remark(line);
  };
  const timer = setInterval(show, 500);
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => claude.kill('SIGTERM'));
  return claude.exited.finally(() => {
    clearInterval(timer);
    show();
  });
}

/** Claude Code keeps the token in its own store, under the server's name and address, where later turns find it. */
async function logIn(profile: Profile, name: string, server: object, opensBrowser: boolean): Promise<number> {
  const binary = await new Binaries().find(profile);
  const folder = mkdtempSync(join(makePrivateFolder(profile.layout.state), 'login-'));
  try {
    // A file and not an argument, because the server's headers may be secret.
    writeFileSync(join(folder, '.mcp.json'), JSON.stringify({ mcpServers: { [name]: server } }), {
      mode: PRIVATE_FILE,
    });
    process.chdir(folder);
    const settings = ['--settings', JSON.stringify({ enableAllProjectMcpServers: true })];
    const args = [...settings, 'mcp', 'login', ...(opensBrowser ? [] : ['--no-browser']), '--', name];
    return await runOnTerminal(binary.path, args, interactiveEnvironment(profile));
  } finally {
    process.chdir(profile.layout.state);
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function mcpLogin(
  env: Environment,
  config: string,
  given: string | undefined,
  { browser = true }: { browser?: boolean },
): Promise<void> {
  const profile = loadProfile(env, process.cwd());
  const { path, servers } = readMcpConfig(config, profile);
  const remote = Object.entries(servers).filter(([, server]) => server.type !== 'stdio');
  const [chosen, ...others] = remote.filter(([name]) => given === undefined || name === given);
  if (!chosen || others.length > 0) {
    const message = chosen
      ? `${path} has several remote servers.`
      : `${path} has no remote server${given ? ` named ${given}` : ''}.`;
    throw new BridgeError(
      'invalid_input',
      message,
      remote.length > 0
        ? `Name one of ${remote.map(([name]) => name).join(', ')}.`
        : 'Only http and sse servers have a login.',
    );
  }
  if ((await logIn(profile, ...chosen, browser)) !== 0) process.exitCode = EXIT.failed;
}
