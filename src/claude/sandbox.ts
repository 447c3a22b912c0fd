import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { SandboxSettings } from '@anthropic-ai/claude-agent-sdk/core';
import { ENV_EXAMPLES, ENV_FILES, isInside, shownPath } from '../core/paths.ts';
import type { Profile } from '../settings/profile.ts';
import { findProgram, makePrivateFolder, readText, realPath } from '../system/files.ts';
import { hashOf } from '../system/hash.ts';
import { run } from '../system/run.ts';
import { gitDirOf } from '../system/git-dir.ts';
import { otherProjects } from './other-projects.ts';

export interface SandboxStatus {
  available: boolean;
  /** Why there is none, and how to get one. */
  hint?: string;
}

async function probeLinux({ childEnv }: Profile): Promise<SandboxStatus> {
  const bwrap = findProgram('bwrap', childEnv.PATH);
  if (!bwrap || !findProgram('socat', childEnv.PATH)) {
    return {
      available: false,
      hint: 'Install bubblewrap and socat, for instance with `sudo apt install bubblewrap socat`.',
    };
  }
  const args = ['--ro-bind', '/', '/', '--unshare-all', '--dev', '/dev', '--proc', '/proc', '/bin/sh', '-c', ':'];
  const { exitCode, stderr } = await run(bwrap, args, { env: {}, timeoutMs: 10_000 });
  if (exitCode === 0) return { available: true };
  return { available: false, hint: `bubblewrap cannot run here (${stderr}). Allow it to make user namespaces.` };
}

/** Tells whether Claude Code's sandbox works. Only a yes is remembered, so installing it takes effect at once. */
export class SandboxProbe {
  readonly #working = new Set<string | undefined>();

  async status(profile: Profile): Promise<SandboxStatus> {
    if (process.platform === 'darwin' || this.#working.has(profile.childEnv.PATH)) return { available: true };
    if (process.platform !== 'linux')
      return { available: false, hint: 'Run the bridge inside WSL 2 to get a sandbox.' };
    const status = await probeLinux(profile);
    if (status.available) this.#working.add(profile.childEnv.PATH);
    return status;
  }
}

/** Each of the person's folders has its own, so that one repository cannot poison another's packages. */
export function cacheFolder(profile: Profile, origin: string): string {
  return makePrivateFolder(join(profile.layout.cache, hashOf(origin, 16)));
}

export interface SandboxPlaces {
  cwd: string;
  /** The top of the person's repository, or their folder where there is none. */
  repository: string;
  cache: string;
}

/** A submodule keeps its git directory in its parent's. The `.git` file that says so may lie, so that directory must agree. */
function submoduleGitDir(repository: string): string | undefined {
  const gitDir = gitDirOf(repository);
  if (!/[\\/]\.git[\\/]modules[\\/]/.test(gitDir)) return undefined;
  const workTree = /^\s*worktree = (.*)/m.exec(readText(join(gitDir, 'config')) ?? '')?.[1];
  return workTree && realPath(resolve(gitDir, workTree.trim())) === repository ? gitDir : undefined;
}

export function sandboxSettings(
  profile: Profile,
  { cwd, repository, cache }: SandboxPlaces,
  hidden: string[],
): SandboxSettings {
  const { layout, credentialStores } = profile;
  const stores = credentialStores().filter(({ exists }) => exists);
  const closed = [...new Set([...stores.map(({ path }) => path), realPath(layout.dir)])];
  const worktrees = realPath(layout.worktrees);
  const worktree = isInside(cwd, worktrees) ? [join(worktrees, shownPath(cwd, worktrees).replace(/\/.*/, ''))] : [];
  const trees = [repository, ...worktree];
  const below = (folders: string[], names: string[]): string[] =>
    folders.flatMap((folder) => names.map((name) => join(folder, '**', name)));
  const submodule = submoduleGitDir(repository);
  const isSubfolder = cwd !== repository && worktree.length === 0;
  return {
    enabled: true,
    failIfUnavailable: true,
    autoAllowBashIfSandboxed: true,
    // Leaving the sandbox is possible, and always comes to the bridge for approval.
    allowUnsandboxedCommands: true,
    filesystem: {
      // The rules for file tools already cover the .env files below `cwd`.
      denyRead: [
        ...closed,
        ...otherProjects(profile, repository),
        ...below(
          trees.filter((tree) => tree !== cwd),
          ENV_FILES,
        ),
      ],
      allowRead: [
        ...worktree,
        ...(closed.some((store) => isInside(repository, store)) ? [repository] : []),
        ...trees.map((tree) => join(tree, '.env')).filter((path) => existsSync(join(path, 'pyvenv.cfg'))),
        ...below(trees, ENV_EXAMPLES),
      ],
      // Claude Code keeps git's hooks and config read-only inside this.
      allowWrite: [cache, ...(isSubfolder ? [join(repository, '.git')] : []), ...(submodule ? [submodule] : [])],
      denyWrite: submodule ? ['config', 'hooks'].map((name) => join(submodule, name)) : [],
    },
    credentials: { envVars: hidden.map((name) => ({ name, mode: 'deny' })) },
  };
}
