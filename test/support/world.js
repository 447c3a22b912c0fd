import { execFileSync, spawn, spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { connect, createBridge } from 'claude-bridge';
import { startScriptedModel } from 'claude-bridge/testing';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli.js');

export const hasSandbox =
  process.platform === 'darwin' ||
  spawnSync('bwrap', ['--ro-bind', '/', '/', '--unshare-all', 'socat', '-V']).status === 0;

/**
 * A machine of its own for one test or benchmark: a throwaway home, a git repository in it, and a scripted model.
 * Nothing of the real environment gets in but PATH.
 */
export async function openWorld({ env: extra = {}, files = { 'a.txt': 'alpha\n' } } = {}) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'cb-')));
  const home = join(base, 'home');
  const repo = join(home, 'repo');
  const model = await startScriptedModel();
  const env = {
    PATH: process.env.PATH,
    SYSTEMROOT: process.env.SYSTEMROOT,
    HOME: home,
    USERPROFILE: home,
    TMPDIR: join(base, 'tmp'),
    ...model.env,
    ...extra,
  };
  const cleanups = [];

  const world = {
    base,
    home,
    repo,
    model,
    env,
    dir: join(home, '.claude-bridge'),
    defer: (cleanup) => void cleanups.push(cleanup),

    /** Paths are relative to the repository. */
    path: (name) => resolve(repo, name),
    write(name, content) {
      mkdirSync(dirname(world.path(name)), { recursive: true });
      writeFileSync(world.path(name), content);
      return world.path(name);
    },
    read: (name) => readFileSync(world.path(name), 'utf8'),
    exists: (name) => existsSync(world.path(name)),
    git: (...args) =>
      execFileSync('git', args, { cwd: repo, env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 }),
    settings: (values) => world.write(join(world.dir, 'settings.json'), JSON.stringify(values)),

    /** Starts the CLI. `done` gives its exit code and output, and `json` where it printed that. */
    start(args, { input = '', cwd = repo, env: more = {} } = {}) {
      const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...env, ...more } });
      const output = { stdout: '', stderr: '' };
      child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
      child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
      child.stdin.on('error', () => {});
      if (input !== null) child.stdin.end(input);
      const done = new Promise((finish) => child.once('close', finish)).then((code) => ({
        code,
        ...output,
        get json() {
          return JSON.parse(output.stdout);
        },
      }));
      world.defer(() => child.kill('SIGKILL'));
      return { child, output, done };
    },
    cli: (args, options) => world.start(args, options).done,

    /** The library, through the service. */
    connect: (options) => library(connect, options),
    /** The library, in this process. Without spares unless asked, which keeps tests light. */
    embed: (options = {}) => library(createBridge, { ...options, env: { CLAUDE_BRIDGE_SPARES: '0', ...options.env } }),

    service: async () => (await world.cli(['service', 'status', '--json'])).json,

    /** The running processes that were started with this home. Linux only. */
    processes(pattern = /./) {
      return readdirSync('/proc').flatMap((pid) => {
        try {
          const isOurs = readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(`HOME=${home}`);
          const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
          return isOurs && pattern.test(command) ? [{ pid: Number(pid), command }] : [];
        } catch {
          return [];
        }
      });
    },
    claudes: () => world.processes(/--input-format stream-json/),

    async close() {
      for (const cleanup of cleanups.splice(0).toReversed()) await cleanup();
      if (existsSync(join(world.dir, 'state/service.log')) || env.CLAUDE_BRIDGE_DIR)
        await world.cli(['service', 'stop']);
      await model.close();
      rmSync(base, { recursive: true, force: true, maxRetries: 5 });
    },
  };

  async function library(open, { env: more = {}, ...options } = {}) {
    const bridge = await open({ cwd: repo, ...options, env: { ...env, ...more } });
    world.defer(() => bridge.close());
    return bridge;
  }

  mkdirSync(env.TMPDIR);
  mkdirSync(repo, { recursive: true });
  world.write('../.gitconfig', '[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n');
  for (const [name, content] of Object.entries(files)) world.write(name, content);
  world.git('init', '--quiet');
  world.git('add', '--all');
  world.git('commit', '--quiet', '--allow-empty', '--message', 'Start');
  return world;
}
