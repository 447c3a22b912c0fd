// What each host reads, and what it needs.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { BridgeError } from '../core/errors.ts';
import { expandHome } from '../core/paths.ts';
import type { Environment } from '../core/settings.ts';
import { layoutOf } from '../settings/layout.ts';
import { unlessMissing } from '../system/files.ts';
import type { Format } from './format.ts';
import { JSON_FORMAT } from './json.ts';
import { TOML_FORMAT } from './toml.ts';

export interface Machine {
  env: Environment;
  platform: NodeJS.Platform;
}

/** A config file, and the path that shows that the host is on this machine. */
interface Place {
  file: string;
  sign: string;
}

export interface Host {
  id: string;
  name: string;
  format: Format;
  /** The key of the table of servers. */
  section: string;
  /** One for each edition of the host, the usual one first. */
  places(machine: Machine): [Place, ...Place[]];
  /** What the host's own parser stops at. */
  rejects?: ('a byte-order mark' | 'comments' | 'trailing commas')[];
  /** The entry must say `"type": "stdio"`. */
  typed?: true;
  /** How much of the person's shell environment a server gets. Absent: all of it. */
  passes?: 'nothing' | 'what is listed' | 'all but keys';
  /** How a value in `env` stands for a variable of the host's own environment. */
  reference?(name: string): string;
  env?: Record<string, string>;
  afterwards: string;
}

function inFolder(folder: string, name: string): Place {
  return { file: join(folder, name), sign: folder };
}

/** The folder that a variable names, else one in the home folder. */
function folderOf({ env }: Machine, variable: string | undefined, ...fallback: string[]): string {
  const { home } = layoutOf(env);
  const chosen = variable && env[variable]?.trim();
  return chosen ? resolve(expandHome(chosen, home)) : join(home, ...fallback);
}

function inHome(machine: Machine, ...names: string[]): string {
  return folderOf(machine, undefined, ...names);
}

function configFolder(machine: Machine): string {
  return machine.platform === 'win32'
    ? folderOf(machine, 'APPDATA', 'AppData', 'Roaming')
    : folderOf(machine, 'XDG_CONFIG_HOME', '.config');
}

function appFolder(machine: Machine): string {
  return machine.platform === 'darwin' ? inHome(machine, 'Library', 'Application Support') : configFolder(machine);
}

/** Windows gives a packaged app its own copy of the roaming folder, and the app reads that one. */
function packagedDesktops(machine: Machine): Place[] {
  if (machine.platform !== 'win32') return [];
  const packages = join(folderOf(machine, 'LOCALAPPDATA', 'AppData', 'Local'), 'Packages');
  return (unlessMissing(() => readdirSync(packages)) ?? [])
    .filter((name) => name.startsWith('Claude_'))
    .map((name) => inFolder(join(packages, name, 'LocalCache', 'Roaming', 'Claude'), 'claude_desktop_config.json'));
}

function claudeCodePlace(machine: Machine): Place {
  const folder = folderOf(machine, 'CLAUDE_CONFIG_DIR', '.claude');
  // Claude Code still prefers this file of its early releases.
  const early = inFolder(folder, '.config.json');
  if (unlessMissing(() => statSync(early.file).size)) return early;
  return { file: join(folderOf(machine, 'CLAUDE_CONFIG_DIR'), '.claude.json'), sign: folder };
}

const JSON_SERVERS = { format: JSON_FORMAT, section: 'mcpServers' };
const editorVariable = (name: string): string => `\${env:${name}}`;

export const HOSTS: readonly Host[] = [
  {
    id: 'claude-desktop',
    name: 'Claude Desktop',
    ...JSON_SERVERS,
    places: (machine) => [
      inFolder(join(appFolder(machine), 'Claude'), 'claude_desktop_config.json'),
      ...packagedDesktops(machine),
    ],
    rejects: ['a byte-order mark', 'comments', 'trailing commas'],
    passes: 'nothing',
    afterwards: 'Quit Claude Desktop and start it again. Closing its window is not enough.',
  },
  {
    id: 'claude-code',
    name: 'Claude Code',
    ...JSON_SERVERS,
    places: (machine) => [claudeCodePlace(machine)],
    rejects: ['comments', 'trailing commas'],
    typed: true,
    reference: (name) => `\${${name}:-}`,
    afterwards: 'Start a new Claude Code session. /mcp lists the tools.',
  },
  {
    id: 'cursor',
    name: 'Cursor',
    ...JSON_SERVERS,
    places: (machine) => [inFolder(inHome(machine, '.cursor'), 'mcp.json')],
    typed: true,
    passes: 'nothing',
    reference: editorVariable,
    afterwards: 'Restart Cursor.',
  },
  {
    id: 'vscode',
    name: 'VS Code',
    format: JSON_FORMAT,
    section: 'servers',
    places: (machine) => [
      inFolder(join(appFolder(machine), 'Code', 'User'), 'mcp.json'),
      inFolder(join(appFolder(machine), 'Code - Insiders', 'User'), 'mcp.json'),
    ],
    typed: true,
    reference: editorVariable,
    afterwards: 'In VS Code, run "MCP: List Servers" and start claude-bridge.',
  },
  {
    id: 'windsurf',
    name: 'Windsurf',
    ...JSON_SERVERS,
    places: (machine) => [
      inFolder(inHome(machine, '.codeium', 'windsurf'), 'mcp_config.json'),
      // Its later releases are named Devin Desktop.
      inFolder(join(configFolder(machine), 'devin'), 'mcp_config.json'),
    ],
    passes: 'nothing',
    reference: editorVariable,
    afterwards: 'Restart Windsurf.',
  },
  {
    id: 'codex',
    name: 'Codex',
    format: TOML_FORMAT,
    section: 'mcp_servers',
    places: (machine) => [inFolder(folderOf(machine, 'CODEX_HOME', '.codex'), 'config.toml')],
    passes: 'what is listed',
    // Codex cuts the middle out of a result of more than about 12 KB.
    env: { CLAUDE_BRIDGE_PAGE_CHARS: '8000' },
    afterwards:
      'Start a new Codex session. /mcp lists the tools.\nCodex asks before a call that may edit, follow_up included. `codex exec` cannot ask: docs/hosts.md shows how to approve ahead.',
  },
  {
    id: 'gemini',
    name: 'Gemini CLI',
    ...JSON_SERVERS,
    places: (machine) => [inFolder(join(folderOf(machine, 'GEMINI_CLI_HOME'), '.gemini'), 'settings.json')],
    rejects: ['a byte-order mark', 'trailing commas'],
    passes: 'all but keys',
    reference: (name) => `\${${name}}`,
    afterwards: 'Start Gemini CLI in a folder that you trust: elsewhere it starts no servers. /mcp lists the tools.',
  },
];

/** By its id or its name, however that is spelt: `VS Code`, `gemini-cli`. */
export function hostNamed(given: string): Host {
  const bare = (word: string): string => word.toLowerCase().replaceAll(/[\s_-]|cli$/gi, '');
  const host = HOSTS.find(({ id }) => bare(id) === bare(given));
  if (host) return host;
  throw new BridgeError(
    'invalid_input',
    `${given} is not a host that the bridge knows.`,
    `Name one of ${HOSTS.map(({ id }) => id).join(', ')}. For any other, \`claude-bridge install claude-desktop --print\` shows an entry to copy.`,
  );
}

/** The config file of each edition that is on this machine. The file itself need not exist yet. */
export function foundFiles(host: Host, machine: Machine): string[] {
  return host
    .places(machine)
    .filter(({ file, sign }) => existsSync(sign) || existsSync(file))
    .map(({ file }) => file);
}
