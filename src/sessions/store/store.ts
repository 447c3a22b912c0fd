import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { BridgeError } from '../../core/errors.ts';
import { isFinal, LOG_FORMAT, type SessionStarted } from '../../core/events.ts';
import { type SessionSummary, summarize } from '../../core/state.ts';
import { makePrivateFolder } from '../../system/files.ts';
import { FolderShelf, MemoryShelf } from '../../system/shelf.ts';
import { Ownership } from '../../system/ownership.ts';
import { SessionIndex } from './session-index.ts';
import { Session } from './session.ts';

const CACHED_SESSIONS = 32;
const EPHEMERAL_SESSIONS = 32;
const ID_PREFIX = /^[\da-f]{1,16}$/;

export type NewSession = Omit<SessionStarted, 'type' | 'format'>;

/** All sessions: a folder for each, and an index for listing them. */
export class Store {
  readonly folder: string;
  readonly index: SessionIndex;
  /** Least recently used first. */
  readonly #cache = new Map<string, Session>();

  constructor(state: string) {
    this.folder = makePrivateFolder(join(state, 'sessions'));
    this.index = new SessionIndex(state);
  }

  /** Makes a session and holds it while `begin` runs. If that fails, nothing is left. */
  create<T>(start: NewSession, ephemeral: boolean, begin: (session: Session) => T): T {
    const id = randomBytes(8).toString('hex');
    let release: (() => void) | undefined;
    try {
      if (!ephemeral) makePrivateFolder(join(this.folder, id));
      const session = ephemeral ? new Session(id, new MemoryShelf(), undefined, () => {}) : this.open(id);
      release = session.hold();
      session.append({ type: 'session.started', format: LOG_FORMAT, ...start }, true);
      return begin(this.#cached(session));
    } catch (error) {
      this.remove(id);
      throw error;
    } finally {
      release?.();
    }
  }

  /** The session with this id, or the only one whose id starts so. */
  get(given: string): Session {
    const id = this.#resolve(given.trim().toLowerCase());
    const session = this.#cache.get(id) ?? this.open(id);
    session.refresh();
    return this.#cached(session);
  }

  /** A session that is not read yet, and not kept in memory unless it is there already. */
  open(id: string): Session {
    const folder = join(this.folder, id);
    return (
      this.#cache.get(id) ??
      new Session(id, new FolderShelf(folder), new Ownership(join(folder, 'owner')), (session) => this.#list(session))
    );
  }

  ids(): string[] {
    return readdirSync(this.folder).filter((name) => ID_PREFIX.test(name));
  }

  remove(id: string): void {
    this.#cache.delete(id);
    rmSync(join(this.folder, id), { recursive: true, force: true });
  }

  /** The most recently active first. */
  list(wanted: (summary: SessionSummary) => boolean, limit: number): SessionSummary[] {
    const ephemeral = [...this.#cache.values()]
      .filter((session) => session.isEphemeral)
      .map(({ state }) => summarize(state));
    const found = ephemeral.filter((summary) => !isFinal(summary.status) && wanted(summary)).slice(0, limit);
    if (!this.index.exists) this.index.replace(this.ids().flatMap((id) => this.summaryOf(id) ?? []));
    for (const row of this.index.newestFirst()) {
      if (found.length >= limit) break;
      const summary = isFinal(row.status) ? row : this.summaryOf(row.sessionId);
      if (summary && wanted(summary)) found.push(summary);
    }
    return found;
  }

  /** Nothing for a damaged session, which must not keep the others from being listed. */
  summaryOf(id: string): SessionSummary | undefined {
    try {
      const session = this.open(id);
      session.refresh();
      return summarize(session.state);
    } catch {
      return undefined;
    }
  }

  #list(session: Session): void {
    try {
      this.index.add(summarize(session.state));
    } catch {
      // The log's own write reports a full disk, and the next sweep mends the index.
    }
  }

  #resolve(given: string): string {
    const isWhole = this.#cache.has(given) || (ID_PREFIX.test(given) && existsSync(join(this.folder, given)));
    if (isWhole) return given;
    const ids = ID_PREFIX.test(given) ? [...new Set([...this.#cache.keys(), ...this.ids()])] : [];
    const [only, ...others] = ids.filter((id) => id.startsWith(given));
    if (only && others.length === 0) return only;
    throw only
      ? new BridgeError(
          'session_not_found',
          `${others.length + 1} sessions start with ${given}.`,
          'Give more of the id.',
        )
      : new BridgeError(
          'session_not_found',
          `There is no session ${JSON.stringify(given)}.`,
          'List the sessions to find its id. Ephemeral and expired ones are gone.',
        );
  }

  #cached(session: Session): Session {
    this.#cache.delete(session.id);
    this.#cache.set(session.id, session);
    const unused = [...this.#cache.values()].filter((other) => !other.isInUse);
    const stored = unused.filter((other) => !other.isEphemeral).slice(0, -CACHED_SESSIONS);
    const ephemeral = unused.filter((other) => other.isEphemeral).slice(0, -EPHEMERAL_SESSIONS);
    for (const { id } of [...stored, ...ephemeral]) this.#cache.delete(id);
    return session;
  }
}
