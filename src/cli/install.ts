import { BridgeError } from '../core/errors.ts';
import type { Environment } from '../core/settings.ts';
import { table } from '../core/wording.ts';
import { hostNamed, HOSTS } from '../hosts/catalogue.ts';
import { install, type Outcome, printableEntry, uninstall } from '../hosts/install.ts';
import { hostStatuses } from '../hosts/status.ts';
import { readVariables } from '../hosts/variables.ts';
import { print, printJson, remark } from './output.ts';

export interface InstallOptions {
  print?: boolean;
  env?: string[];
  json?: boolean;
}

const SAID = {
  added: 'Added claude-bridge to',
  updated: 'Updated claude-bridge in',
  unchanged: 'claude-bridge is already in',
  removed: 'Removed claude-bridge from',
  absent: 'claude-bridge is not in',
};

const ALL_HOSTS = HOSTS.map(({ id }) => id).join(', ');

function listHosts(env: Environment, command: string, json?: boolean): void {
  const hosts = hostStatuses({ env, platform: process.platform });
  if (json) return printJson({ hosts });
  const rows = hosts.map(({ host, state, problem, file }) => [host, problem ? 'needs attention' : state, file]);
  print(rows.length > 0 ? table(rows) : 'No host was found on this machine.');
  remark(`\nRun \`claude-bridge ${command} HOST\` with one of ${ALL_HOSTS}.`);
  if (hosts.some(({ problem }) => problem)) remark('`claude-bridge doctor` says what needs attention.');
}

function report(host: string, outcome: Outcome, afterwards: string | undefined, json?: boolean): void {
  if (json) return printJson({ host, ...outcome });
  for (const { path, action } of outcome.files) print(`${SAID[action]} ${path}`);
  if (afterwards && outcome.files.some(({ action }) => action !== 'unchanged')) print(afterwards);
  for (const notice of outcome.notices) remark(`Note: ${notice}`);
}

export async function installCommand(env: Environment, id: string | undefined, options: InstallOptions): Promise<void> {
  if (id === undefined) {
    if (!options.print && !options.env) return listHosts(env, 'install', options.json);
    throw new BridgeError('invalid_input', '--print and --env need a host.', `Name one of ${ALL_HOSTS}.`);
  }
  const host = hostNamed(id);
  const machine = { env, platform: process.platform };
  const variables = readVariables(options.env ?? []);
  if (!options.print) return report(host.id, await install(host, machine, variables), host.afterwards, options.json);
  const text = printableEntry(host, machine, variables);
  if (options.json) printJson(host.format.parse(text));
  else print(text);
}

export async function uninstallCommand(
  env: Environment,
  id: string | undefined,
  { json }: InstallOptions,
): Promise<void> {
  if (id === undefined) return listHosts(env, 'uninstall', json);
  const host = hostNamed(id);
  report(host.id, await uninstall(host, { env, platform: process.platform }), undefined, json);
}
