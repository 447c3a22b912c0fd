import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { deferred, within } from '../core/async.ts';
import type { Environment } from '../core/settings.ts';
import { findProgram } from '../system/files.ts';
import { run } from '../system/run.ts';

/** Set on every process that the bridge starts, and so inherited by all that those start. */
export const PARENT_MARKER = 'CLAUDE_BRIDGE_PARENT';

const TERM_GRACE_SECONDS = 0.4;
const SHELL_ENV = { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' };

// Killing a group misses `setsid` children and killing a tree misses orphans, so processes are found by the marker.
// The second round catches what was forked during the first.
const SWEEP = `
marked() {
  if [ -d /proc/self ]; then grep -lsaF "${PARENT_MARKER}=$1" /proc/[0-9]*/environ | cut -d/ -f3
  else ps -axEww -o pid= -o command= | grep -F "${PARENT_MARKER}=$1" | awk '{print $1}'; fi
}
for round in 1 2; do left=$(marked "$1"); [ -n "$left" ] || break; kill -s KILL $left 2>/dev/null; done`;

// Claude Code keeps working and spending when its parent is killed. This shell outlives us just long enough to stop it:
// each line that it reads lists our processes, and its input ends when we do, however that happens.
const WATCHDOG = `
while read -r line; do pids=$line; done
[ -n "$pids" ] && kill -s TERM $pids 2>/dev/null && sleep ${TERM_GRACE_SECONDS}
for pid in $pids; do kill -s KILL -- "-$pid" 2>/dev/null; done
${SWEEP}`;

export interface Supervised {
  child: ChildProcessWithoutNullStreams;
  exited: Promise<void>;
  /** Ends the process. With `sweep`, also whatever it started that left its process group. */
  stop(sweep: boolean): Promise<void>;
}

function killGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // The group is already empty.
  }
}

/** Starts processes that end when the bridge does. On Windows, Node's own job object ends Claude Code itself. */
export class Supervisor {
  readonly #id = randomUUID();
  readonly #pids = new Set<number>();
  #started = 0;
  #watchdog?: ChildProcess;

  start(command: string, args: string[], cwd: string | undefined, env: Environment): Supervised {
    const isWindows = process.platform === 'win32';
    const marker = `${this.#id}.${++this.#started}.`;
    const child = spawn(command, args, {
      cwd,
      env: { ...env, [PARENT_MARKER]: marker },
      detached: !isWindows,
      windowsHide: true,
    });
    const { pid } = child;
    const exit = deferred();
    child.stdin.on('error', () => {});
    child.on('error', () => exit.resolve()).once('exit', () => exit.resolve());
    if (pid === undefined) return { child, exited: exit.promise, stop: async () => {} };
    if (isWindows) {
      const stop = async (): Promise<void> => {
        // By its path, because Windows looks for a bare name in the current folder first.
        const taskkill = findProgram('taskkill', env.PATH);
        if (taskkill && child.exitCode === null) await run(taskkill, ['/T', '/F', '/PID', String(pid)], { env });
        child.kill();
        await exit.promise;
      };
      return { child, exited: exit.promise, stop };
    }

    this.#pids.add(pid);
    this.#tellWatchdog();
    const exited = exit.promise.then(() => {
      killGroup(pid);
      this.#pids.delete(pid);
      this.#tellWatchdog();
    });
    const stop = async (sweep: boolean): Promise<void> => {
      // SIGTERM first, so that Claude Code saves its transcript and takes down its sandbox.
      child.kill('SIGTERM');
      await within(TERM_GRACE_SECONDS, exited);
      child.kill('SIGKILL');
      await exited;
      if (sweep) await run('/bin/sh', ['-c', SWEEP, 'sweep', marker], { env: SHELL_ENV });
    };
    return { child, exited, stop };
  }

  close(): void {
    this.#watchdog?.stdin?.end();
  }

  #tellWatchdog(): void {
    if (!this.#watchdog && this.#pids.size > 0) {
      const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'claude-bridge-watchdog', this.#id], {
        cwd: '/',
        env: SHELL_ENV,
        detached: true,
        stdio: ['pipe', 'ignore', 'ignore'],
      });
      const forget = (): void => void (this.#watchdog = undefined);
      watchdog.on('error', forget).once('exit', forget).unref();
      watchdog.stdin.on('error', () => {});
      this.#watchdog = watchdog;
    }
    this.#watchdog?.stdin?.write(`${[...this.#pids].join(' ')}\n`);
  }
}
