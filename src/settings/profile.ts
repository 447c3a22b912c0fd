import { join, resolve } from 'node:path';
import { expandHome, HOME_SECRETS } from '../core/paths.ts';
import { isObject } from '../core/json.ts';
import { isSecretName } from '../core/secrets.ts';
import type { Environment, Settings } from '../core/settings.ts';
import { childEnvironment, type Provider, providerOf } from './child-environment.ts';
import { type Layout, layoutOf } from './layout.ts';
import { loadSettings, readSettingsFile } from './load.ts';

export interface Login {
  method: 'subscription' | 'api_key' | 'api_key_helper' | 'auth_token' | Provider;
  /** Whether use is paid for by the token. */
  billed: boolean;
}

/** One client's settings and login. They apply to that client's calls and to no others. */
export interface Profile {
  settings: Settings;
  layout: Layout;
  /** The folder of a call that names none. */
  startFolder: string;
  env: Environment;
  childEnv: Record<string, string>;
  claudeDir: string;
  /** The commands in the person's Claude Code settings that fetch credentials. The safe launch would drop them. */
  loginHelpers: Record<string, string>;
  login: Login;
  /** Values to mask wherever they turn up. */
  secrets: string[];
  /** Files and folders that hold credentials. The bridge's own folder is one too, except for its worktrees. */
  credentialStores: string[];
}

const LOGIN_HELPERS = ['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh', 'proxyAuthHelper'];
const CREDENTIAL_FILES = [
  'GOOGLE_APPLICATION_CREDENTIALS',
  'AWS_SHARED_CREDENTIALS_FILE',
  'AWS_WEB_IDENTITY_TOKEN_FILE',
  'CLAUDE_CODE_CLIENT_KEY',
];

function loginOf(env: Environment, helpers: Record<string, string>): Login {
  const method =
    providerOf(env) ??
    (env.ANTHROPIC_AUTH_TOKEN ? 'auth_token' : env.ANTHROPIC_API_KEY ? 'api_key' : undefined) ??
    (helpers.apiKeyHelper ? 'api_key_helper' : 'subscription');
  return { method, billed: method !== 'subscription' };
}

function textEntries(values: unknown): [string, string][] {
  return Object.entries(isObject(values) ? values : {}).flatMap(([name, value]) =>
    typeof value === 'object' ? [] : [[name, String(value as string)]],
  );
}

export function loadProfile(env: Environment, cwd: string): Profile {
  const layout = layoutOf(env);
  const settings = loadSettings(env);
  const chosenDir = env.CLAUDE_CONFIG_DIR && resolve(cwd, expandHome(env.CLAUDE_CONFIG_DIR, layout.home));
  const claudeDir = chosenDir || join(layout.home, '.claude');
  const personal = readSettingsFile(join(claudeDir, 'settings.json'));
  const personalEnv = Object.fromEntries(textEntries(personal.env));
  const childEnv = childEnvironment({ ...env, CLAUDE_CONFIG_DIR: chosenDir }, personalEnv, settings);
  const loginHelpers = Object.fromEntries(textEntries(personal).filter(([name]) => LOGIN_HELPERS.includes(name)));
  const held = [...Object.entries(childEnv), ['ANTHROPIC_API_KEY', env.ANTHROPIC_API_KEY ?? ''] as const];
  return {
    settings,
    layout,
    startFolder: settings.defaultCwd ?? cwd,
    env,
    childEnv,
    claudeDir,
    loginHelpers,
    login: loginOf(childEnv, loginHelpers),
    secrets: [
      ...held.filter(([name]) => isSecretName(name)).map(([, value]) => value),
      settings.token ?? '',
      settings.apiToken ?? '',
    ],
    credentialStores: [
      ...new Set([
        ...HOME_SECRETS.map((name) => join(layout.home, name)),
        claudeDir,
        ...CREDENTIAL_FILES.flatMap((name) => (env[name] ? [resolve(cwd, env[name])] : [])),
      ]),
    ],
  };
}
