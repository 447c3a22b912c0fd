import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { replacePrivateFile } from '../system/files.ts';
import { shellQuote } from '../system/run.ts';
import { CHANNEL_SERVER, RELAYED_HOOKS } from './channel-hooks.ts';

/** Writes the server's and the hooks' config beside the invitation. Returns the command that starts Claude Code with them. */
export function writeChannelConfig(invitation: string): string {
  const write = (name: string, content: object): string => {
    const path = join(dirname(invitation), name);
    replacePrivateFile(path, JSON.stringify(content, undefined, 2));
    return path;
  };
  const command = process.execPath;
  // The build puts every entry point and chunk in one folder.
  const args = [fileURLToPath(new URL('cli.js', import.meta.url)), 'channel', invitation];
  const relay = [{ hooks: [{ type: 'command', command, args: [...args, '--hook'], timeout: 10 }] }];
  const mcpConfig = write('mcp.json', { mcpServers: { [CHANNEL_SERVER]: { command, args } } });
  const settings = write('settings.json', {
    permissions: { allow: ['reply', 'progress', 'done'].map((tool) => `mcp__${CHANNEL_SERVER}__bridge_${tool}`) },
    hooks: Object.fromEntries(RELAYED_HOOKS.map((event) => [event, relay])),
  });
  const channel = ['--dangerously-load-development-channels', `server:${CHANNEL_SERVER}`];
  return ['claude', ...channel, '--mcp-config', mcpConfig, '--settings', settings].map(shellQuote).join(' ');
}
