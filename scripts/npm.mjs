import { execFileSync } from 'node:child_process';

/** Runs the npm that runs this script, which needs no shell on Windows. Returns what it printed. */
export function npm(cwd, ...args) {
  const program = process.env.npm_execpath;
  if (!program) throw new Error('Start this script with `npm run`.');
  // `npm run` passes on this checkout's own place, which would outweigh `cwd`.
  const { npm_config_local_prefix: _, ...env } = process.env;
  return execFileSync(process.execPath, [program, ...args, '--no-audit', '--no-fund', '--no-update-notifier'], {
    cwd,
    env,
    encoding: 'utf8',
    stdio: 'pipe',
  });
}
