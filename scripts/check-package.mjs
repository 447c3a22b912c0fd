// Installs the package outside the checkout in each way that a user can, and runs it there. Nothing is published.
// Usage: npm run check:package [-- local global git]. The git install gets the last commit, not the working tree.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from './evaluate.mjs';
import { npm } from './npm.mjs';

const base = realpathSync(mkdtempSync(join(tmpdir(), 'claude-bridge-package-')));
const isWindows = process.platform === 'win32';

function inProject(folder, source) {
  writeFileSync(join(folder, 'package.json'), '{"private": true, "type": "module"}');
  npm(folder, 'install', source);
  return { modules: join(folder, 'node_modules'), bin: join(folder, 'node_modules/.bin') };
}

const WAYS = {
  local: inProject,
  global(prefix, tarball) {
    npm(prefix, 'install', '--global', '--prefix', prefix, tarball);
    return { modules: join(prefix, isWindows ? '' : 'lib', 'node_modules'), bin: join(prefix, isWindows ? '' : 'bin') };
  },
  git: (folder) => inProject(folder, `git+${pathToFileURL(root).href.replace(/\/$/, '')}#HEAD`),
};

try {
  npm(root, 'pack', '--pack-destination', base);
  const tarball = join(base, readdirSync(base)[0]);
  for (const way of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WAYS)) {
    if (!WAYS[way]) throw new Error(`Name one of ${Object.keys(WAYS).join(', ')}.`);
    // With a space, as in many a home folder.
    const folder = join(base, `${way} install`);
    mkdirSync(folder);
    const { modules, bin } = WAYS[way](folder, tarball);
    const args = ['scripts/offline.mjs', 'test/package/run.js', way, modules, bin];
    if (spawnSync(process.execPath, args, { cwd: root, stdio: 'inherit' }).status !== 0) process.exitCode = 1;
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
} finally {
  rmSync(base, { recursive: true, force: true, maxRetries: 5 });
}
