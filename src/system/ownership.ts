import { rmSync, writeFileSync } from 'node:fs';
import { systemCode } from '../core/errors.ts';
import { PRIVATE_FILE, readText } from './files.ts';
import { identify, isRunning, type ProcessIdentity } from './process-identity.ts';
import { parseRecord } from './shelf.ts';

/** A file that says which running process holds something. The service and programs that embed the bridge share one store. */
export class Ownership {
  constructor(private readonly path: string) {}

  /** The id of the running process that holds it. */
  holder(): number | undefined {
    const identity = parseRecord(readText(this.path) ?? '') as ProcessIdentity | undefined;
    return identity && isRunning(identity) ? identity.pid : undefined;
  }

  claim(): boolean {
    if (this.#create()) return true;
    if (this.holder() !== undefined) return false;
    this.release();
    return this.#create();
  }

  release(): void {
    rmSync(this.path, { force: true });
  }

  #create(): boolean {
    try {
      writeFileSync(this.path, JSON.stringify(identify(process.pid)), { flag: 'wx', mode: PRIVATE_FILE });
      return true;
    } catch (error) {
      if (systemCode(error) === 'EEXIST') return false;
      throw error;
    }
  }
}
