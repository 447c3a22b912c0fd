import { BridgeError } from '../core/errors.ts';
import { Masker } from '../core/secrets.ts';
import { printable } from '../core/wording.ts';
import type { ClientInfo } from '../sessions/client.ts';
import { loadProfile, type Profile } from '../settings/profile.ts';

function profileOf({ env, cwd }: ClientInfo): Profile | undefined {
  try {
    return loadProfile(env, cwd);
  } catch {
    return undefined;
  }
}

/** The service's standard error, which is `state/service.log`. It never holds prompts or answers. */
export class DebugLog {
  readonly #profiles = new WeakMap<ClientInfo, Profile | undefined>();

  fault(error: unknown, secrets: string[] = []): void {
    this.#write(error instanceof Error ? (error.stack ?? error.message) : String(error), secrets);
  }

  request(info: ClientInfo, name: string, ms: number, failure: unknown): void {
    if (!this.#profiles.has(info)) this.#profiles.set(info, profileOf(info));
    const { settings, secrets = [] } = this.#profiles.get(info) ?? {};
    const outcome = failure instanceof BridgeError ? `${failure.code}: ${failure.message}` : failure ? 'fault' : 'ok';
    if (settings?.debug) this.#write(`${name} from ${info.cwd} took ${ms.toFixed(0)} ms: ${outcome}`, secrets);
    if (outcome === 'fault') this.fault(failure, secrets);
  }

  #write(line: string, secrets: string[]): void {
    console.error(`${new Date().toISOString()} ${printable(new Masker(secrets).text(line))}`);
  }
}
