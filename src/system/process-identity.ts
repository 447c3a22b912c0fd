import { readFileSync } from 'node:fs';
import { uptime } from 'node:os';

/** Names a running process in a way that a later process with the same id does not match. */
export interface ProcessIdentity {
  pid: number;
  /** On Linux the process's start time; elsewhere the time when the machine started. */
  since: number;
}

export function identify(pid: number): ProcessIdentity | undefined {
  try {
    process.kill(pid, 0);
    if (process.platform !== 'linux') return { pid, since: Math.round(Date.now() / 1000 - uptime()) };
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return fields[0] === 'Z' ? undefined : { pid, since: Number(fields[19]) };
  } catch {
    return undefined;
  }
}

export function isRunning({ pid, since }: ProcessIdentity): boolean {
  const clockDrift = process.platform === 'linux' ? 0 : 60;
  const now = identify(pid);
  return now !== undefined && Math.abs(now.since - since) <= clockDrift;
}
