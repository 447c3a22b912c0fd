import { execFile } from 'node:child_process';
import type { Environment } from '../core/settings.ts';

export interface RunOptions {
  cwd?: string;
  env: Environment;
  input?: string | Uint8Array;
  timeoutMs?: number;
}

export interface RunResult {
  /** Absent when the program could not start or was killed. */
  exitCode?: number;
  stdout: Buffer;
  stderr: string;
}

/** Runs a program to its end, without a shell. A failure is a result, not an exception. */
export function run(
  program: string,
  args: readonly string[],
  { cwd, env, input, timeoutMs }: RunOptions,
): Promise<RunResult> {
  return new Promise((resolve) => {
    const options = {
      cwd,
      env,
      timeout: timeoutMs,
      encoding: 'buffer',
      maxBuffer: 2 ** 30,
      windowsHide: true,
    } as const;
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      const exitCode = error ? (typeof error.code === 'number' ? error.code : undefined) : 0;
      resolve({
        exitCode,
        stdout,
        stderr: stderr.toString().trim() || (exitCode === undefined ? `${error?.message}` : ''),
      });
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}

/** One word for a POSIX shell, whatever it holds. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
