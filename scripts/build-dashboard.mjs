import { build } from 'esbuild';
import { root } from './evaluate.mjs';

/** Bundles the dashboard's page into dist/dashboard/. */
export function buildDashboard() {
  return build({
    absWorkingDir: root,
    outdir: 'dist/dashboard',
    entryPoints: [
      { in: 'src/dashboard/main.tsx', out: 'app' },
      { in: 'src/dashboard/styles/index.css', out: 'app' },
      { in: 'src/dashboard/index.html', out: 'index' },
      { in: 'src/dashboard/icon.svg', out: 'icon' },
    ],
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    metafile: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    logLevel: 'warning',
  });
}
