import { readdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { isEnvFile, isInside } from '../core/paths.ts';
import type { Profile } from '../settings/profile.ts';
import { realPath } from '../system/files.ts';

const TOOLCHAIN_VARIABLES = [
  'JAVA_HOME',
  'GOROOT',
  'GOPATH',
  'CARGO_HOME',
  'RUSTUP_HOME',
  'VIRTUAL_ENV',
  'CONDA_PREFIX',
  'DOTNET_ROOT',
  'TMPDIR',
];
const TOOLCHAIN_FOLDERS = ['go', 'Library'];

/**
 * The home folder's other projects and documents. Finding the .env files in them before every command would take too
 * long, so the sandbox hides them whole. Dot-folders and what PATH leads to stay, because toolchains live there.
 */
export function otherProjects({ layout, childEnv }: Profile, repository: string): string[] {
  const home = realPath(layout.home);
  const searched = (childEnv.PATH ?? '').split(delimiter).filter((folder) => isInside(folder, layout.home));
  const wanted = [
    repository,
    ...searched.map((folder) => (dirname(folder) === layout.home ? folder : dirname(folder))),
    ...TOOLCHAIN_VARIABLES.flatMap((name) => childEnv[name] ?? []),
    ...TOOLCHAIN_FOLDERS.map((name) => join(home, name)),
  ].map(realPath);

  function hiddenIn(folder: string): string[] {
    if (wanted.includes(folder)) return [];
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (!entry.isDirectory()) return entry.isFile() && isEnvFile(path) ? [path] : [];
      if (entry.name.startsWith('.') || entry.name === 'node_modules') return [];
      return wanted.some((kept) => isInside(kept, path)) ? hiddenIn(path) : [path];
    });
  }
  return hiddenIn(home);
}
