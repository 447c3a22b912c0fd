// The entry that makes a host start this copy of the bridge.
import { delimiter, isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import manifest from '../../package.json' with { type: 'json' };
import { PARENT_MARKER } from '../claude/supervisor.ts';
import { expandHome } from '../core/paths.ts';
import { BridgeError } from '../core/errors.ts';
import { isObject } from '../core/json.ts';
import { layoutOf } from '../settings/layout.ts';
import { readText } from '../system/files.ts';
import { parseRecord } from '../system/shelf.ts';
import type { Host, Machine } from './catalogue.ts';
import type { Table } from './format.ts';
import { relevantNames, type Variables } from './variables.ts';

/** A host that withholds variables is asked for these, set today or not: a gateway's address must never come without its token. */
const ALWAYS_PASSED = [
  'CLAUDE_CONFIG_DIR',
  'CLAUDE_CODE_OAUTH_TOKEN',
  'CLAUDE_BRIDGE_USE_API_KEY',
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  'ANTHROPIC_BASE_URL',
  'HTTPS_PROXY',
  'NO_PROXY',
  'NODE_EXTRA_CA_CERTS',
  // Without it, a bridge that Codex starts beneath a bridge's turn could not tell, and would run turns.
  PARENT_MARKER,
];

/** The names that Gemini CLI keeps from a server, unless its entry asks for them. */
const WITHHELD = /TOKEN|SECRET|PASSWORD|KEY|AUTH|CRED|CERT/i;

/** The build puts every entry point and chunk in one folder. */
export function cliProgram(): string {
  return fileURLToPath(new URL('cli.js', import.meta.url));
}

/** Homebrew removes a version's own folder at each upgrade, and keeps a link to the current one. */
export function lastingPath(node: string): string {
  return node.replace(/\/Cellar\/([^/]+)\/[^/]+\//, '/opt/$1/');
}

export function listOf(value: unknown): string[] {
  return Array.isArray(value) ? value.map(String) : [];
}

export function envOf(entry: Table | undefined): Table {
  return isObject(entry?.env) ? entry.env : {};
}

/** A script that is gone has no package, and counts as a copy of this bridge that was moved. */
function isOfAnotherPackage(script: string): boolean {
  const found = parseRecord((isAbsolute(script) && readText(resolve(script, '../../package.json'))) || '');
  return isObject(found) && found.name !== manifest.name;
}

/** Other bridges go by the same name. */
export function isOurs({ command, args }: Table): boolean {
  const [script = '', ...rest] = listOf(args);
  const isLink = (path: string): boolean => /(?:^|[\\/])claude-bridge(?:\.cmd)?$/.test(path);
  const isScript = /[\\/]dist[\\/]cli\.js$/.test(script) && rest.join() === 'mcp' && !isOfAnotherPackage(script);
  return isScript || isLink(String(command)) || (isAbsolute(script) && isLink(script));
}

/** `npm run` and `npx` put a project's own programs on PATH, and those must not follow the bridge into other projects. */
function searchPath(...paths: unknown[]): string {
  const folders = paths.flatMap((path) => (typeof path === 'string' ? path.split(delimiter) : []));
  return [...new Set(folders.filter((folder) => isAbsolute(folder) && !folder.includes('node_modules')))].join(
    delimiter,
  );
}

/** The variables that decide which service and which login are used. */
function folders({ env }: Machine): Record<string, string> {
  const { home } = layoutOf(env);
  return Object.fromEntries(
    ['CLAUDE_BRIDGE_DIR', 'CLAUDE_CONFIG_DIR'].flatMap((name) => {
      const value = env[name]?.trim();
      return value ? [[name, resolve(expandHome(value, home))]] : [];
    }),
  );
}

function references(host: Host, names: string[]): Table {
  if (host.passes === 'what is listed') return {};
  if (!host.reference && names[0])
    throw new BridgeError(
      'invalid_input',
      `${host.name} cannot pass a variable on by its name.`,
      `Give its value, as in --env ${names[0]}=VALUE.`,
    );
  return Object.fromEntries(names.map((name) => [name, host.reference?.(name)]));
}

/** Whatever the person added to the `existing` entry stays. */
export function entryFor(host: Host, machine: Machine, { values, forwarded }: Variables, existing?: Table): Table {
  const kept = envOf(existing);
  const wanted = [...ALWAYS_PASSED, ...relevantNames(machine.env)];
  const needsPath = host.passes === 'nothing' && machine.platform !== 'win32' && !String(kept.PATH).includes('$');
  const isListing = host.passes === 'what is listed';
  const env = Object.entries({
    ...host.env,
    ...references(host, host.passes === 'all but keys' ? wanted.filter((name) => WITHHELD.test(name)) : []),
    ...folders(machine),
    ...kept,
    ...(needsPath && { PATH: searchPath(kept.PATH, machine.env.PATH) || undefined }),
    ...Object.fromEntries(forwarded.map((name) => [name, undefined])),
    ...references(host, forwarded),
    ...values,
  }).filter(([name, value]) => value !== undefined && values[name] !== '');
  const listedBefore: unknown[] = Array.isArray(existing?.env_vars) ? existing.env_vars : [];
  const listed = [...new Set([...listedBefore, ...wanted, ...forwarded])];
  return {
    ...(host.typed && { type: 'stdio' }),
    ...existing,
    command: lastingPath(process.execPath),
    args: [cliProgram(), 'mcp'],
    ...(isListing && { env_vars: listed.filter((name) => typeof name !== 'string' || values[name] !== '') }),
    ...((env.length > 0 || existing?.env !== undefined) && { env: Object.fromEntries(env) }),
  };
}
