// Bundles the entry points into dist/. Bundling halves the time that Node takes to load them.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { buildDashboard } from './build-dashboard.mjs';
import { evaluate, root } from './evaluate.mjs';
import { writeNotices } from './notices.mjs';

const { CATALOGUE } = await evaluate('src/operations/catalogue.ts');

const catalogueAsData = {
  name: 'catalogue-as-data',
  setup(bundler) {
    const contents = `export const CATALOGUE = JSON.parse(${JSON.stringify(JSON.stringify(CATALOGUE))});`;
    bundler.onLoad({ filter: /operations[\\/]catalogue\.ts$/ }, () => ({ contents }));
  },
};

const common = {
  absWorkingDir: root,
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  mainFields: ['module', 'main'],
  // The Agent SDK is proprietary: it is depended on, never copied.
  external: ['@anthropic-ai/claude-agent-sdk'],
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  // write-file-atomic seeds its temporary names with this, which ES modules lack.
  define: { __filename: 'import.meta.url' },
  plugins: [catalogueAsData],
  metafile: true,
  logLevel: 'warning',
};

rmSync(join(root, 'dist'), { recursive: true, force: true });
const builds = await Promise.all([
  buildDashboard(),
  build({
    ...common,
    splitting: true,
    entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts', testing: 'src/testing/index.ts' },
  }),
  // In one piece, so that a running service needs no file that an upgrade removes.
  build({ ...common, entryPoints: { service: 'src/service/main.ts' } }),
]);
writeNotices(builds);
chmodSync(join(root, 'dist/cli.js'), 0o755);

const compiler = join(root, 'node_modules/typescript/bin/tsc');
execFileSync(process.execPath, [compiler, '-p', 'tsconfig.types.json'], { cwd: root, stdio: 'inherit' });
