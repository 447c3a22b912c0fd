import { Binaries } from '../claude/binary.ts';
import { logInToServer } from '../claude/mcp-login.ts';
import { BridgeError } from '../core/errors.ts';
import type { Environment } from '../core/settings.ts';
import { loadProfile } from '../settings/profile.ts';
import { readMcpConfig } from '../workspace/mcp-config.ts';
import { EXIT } from './output.ts';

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
  // Ctrl-C reaches Claude Code too, and this process stays to tidy up after it.
  process.on('SIGINT', () => {});
  if (!(await logInToServer(await new Binaries().find(profile), profile, ...chosen, browser)))
    process.exitCode = EXIT.failed;
}
