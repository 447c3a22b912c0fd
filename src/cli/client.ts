import { cancelled } from '../core/errors.ts';
import type { Environment } from '../core/settings.ts';
import type { Connection } from '../operations/protocol.ts';
import { ServiceConnection } from '../service/connection.ts';
import { EXIT } from './output.ts';

/** Runs a command against the service. The first Ctrl-C aborts its signal, and the second exits. */
export async function withService<T>(
  env: Environment,
  work: (connection: Connection, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // Whoever has an unsandboxed shell counts as the person.
  const connection = new ServiceConnection({ env, cwd: process.cwd(), role: 'person', transient: true });
  const abort = new AbortController();
  const interrupt = (): void =>
    abort.signal.aborted ? process.exit(EXIT.cancelled) : abort.abort(cancelled('Interrupted.'));
  process.on('SIGINT', interrupt);
  try {
    return await work(connection, abort.signal);
  } finally {
    await connection.close();
    process.off('SIGINT', interrupt);
  }
}
