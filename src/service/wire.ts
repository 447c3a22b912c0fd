import type { Socket } from 'node:net';
import type { ErrorInfo } from '../core/errors.ts';
import { isOlder } from '../core/version.ts';
import type { Methods } from '../operations/protocol.ts';
import type { ClientInfo } from '../sessions/client.ts';

/** Raise it when a client and a service of different releases could misread each other. `hello` and its answers never change. */
export const PROTOCOL = 1;

export interface Build {
  version: string;
  /** Tells two builds of one version apart. */
  time: number;
}

export interface ServiceStatus {
  pid: number;
  version: string;
  startedAt: string;
  clients: number;
  runningTurns: number;
  queuedTurns: number;
  processes: number;
  spares: number;
  memoryMb: number;
}

export type ClientMessage =
  | { type: 'hello'; protocol: number; build: Build; token?: string; info: ClientInfo }
  | { type: 'status' | 'shutdown'; token?: string }
  | { type: 'request'; id: number; method: keyof Methods; params: unknown }
  | { type: 'cancel'; id: number };

export type ServiceMessage =
  | { type: 'welcome' }
  | { type: 'refused'; error: ErrorInfo }
  | { type: 'status'; status: ServiceStatus }
  | { type: 'update'; id: number; update: unknown }
  | { type: 'result'; id: number; result: unknown }
  | { type: 'error'; id: number; error: ErrorInfo };

export function isNewer(build: Build, other: Build): boolean {
  return build.version === other.version ? build.time > other.time : isOlder(other.version, build.version);
}

export function send(socket: Socket, message: ClientMessage | ServiceMessage): void {
  if (socket.writable) socket.write(`${JSON.stringify(message)}\n`);
}

/** A line of JSON for each message. Anything else ends the connection. */
export function receive(socket: Socket, onMessage: (message: never) => void): void {
  let partial = '';
  socket.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    try {
      for (const line of lines) onMessage(JSON.parse(line) as never);
    } catch {
      socket.destroy();
    }
  });
}
