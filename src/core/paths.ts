import { basename, isAbsolute, join, relative, sep } from 'node:path';

export function expandHome(path: string, home: string): string {
  return /^~(?:$|[\\/])/.test(path) ? join(home, path.slice(1)) : path;
}

/** Whether `path` is `folder` or lies below it. Resolve links first. */
export function isInside(path: string, folder: string): boolean {
  // Most answers are no, and this tells so at a tenth of the cost.
  if (sep === '/' && !path.includes(basename(folder).replace(/^\.+$/, '')) && isAbsolute(path)) return false;
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** A path as results show it: relative to the folder, with forward slashes. */
export function shownPath(path: string, folder: string): string {
  return relative(folder, path).split(sep).join('/');
}

/** An absolute path in a permission rule, where one leading slash would mean the project's root. */
export function rulePath(path: string): string {
  return `/${path.replace(/^([A-Z]):/i, (_, drive: string) => `/${drive.toLowerCase()}`).replaceAll(sep, '/')}`;
}

/** Folders of documents that macOS keeps in `~/Library`: Dropbox and the like, and iCloud. */
export const CLOUD_FOLDERS = ['Library/CloudStorage', 'Library/Mobile Documents'];

/** Where agents keep the worktrees that they work in, and so start their MCP servers in. */
export const HOST_WORKTREES = ['.codex/worktrees', '.cursor/worktrees'];

/** Credential stores in the home folder. */
export const HOME_SECRETS = [
  '.ssh',
  '.aws',
  '.azure',
  '.gnupg',
  '.kube',
  '.docker/config.json',
  '.config/gcloud',
  '.config/gh',
  '.config/git/credentials',
  '.config/anthropic',
  '.config/devin',
  '.config/github-copilot',
  '.git-credentials',
  '.netrc',
  '.npmrc',
  '.pypirc',
  '.cargo/credentials.toml',
  '.local/share/keyrings',
  'Library/Keychains',
  'Library/Cookies',
  'Library/Mail',
  'Library/Safari',
  'Library/Messages',
  ...['.config', 'Library/Application Support'].flatMap((folder) =>
    [
      'Claude',
      'Code/User',
      'Code - Insiders/User',
      'Cursor/User',
      'google-chrome',
      'Google/Chrome',
      'chromium',
      'Firefox',
    ].map((name) => `${folder}/${name}`),
  ),
  '.mozilla',
  '.pgpass',
  '.my.cnf',
  '.vault-token',
  '.password-store',
  '.terraform.d/credentials.tfrc.json',
  '.bash_history',
  '.zsh_history',
  '.codeium',
  '.codex',
  '.gemini',
  '.cursor/mcp.json',
  '.claude',
  '.claude.json',
];

export const ENV_FILES = ['.env', '.env.*', '.envrc'];
export const ENV_EXAMPLES = ['example', 'sample', 'template', 'dist'].map((ending) => `.env*.${ending}`);

export function isEnvFile(path: string): boolean {
  const name = basename(path).toLowerCase();
  const isExample = ENV_EXAMPLES.some((pattern) => name.endsWith(pattern.slice('.env*'.length)));
  return /^\.env(?:rc$|$|\.)/.test(name) && !isExample;
}
