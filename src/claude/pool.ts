import { after } from '../core/async.ts';
import type { Settings } from '../core/settings.ts';
import type { Launch, Tuning } from './launch.ts';
import { ClaudeProcess, type ProcessInfo, type Resume } from './process.ts';
import { Supervisor } from './supervisor.ts';

export type PoolLimits = Pick<Settings, 'spares' | 'maxIdleProcesses' | 'idleSeconds' | 'maxLifetimeSeconds'>;

/** A client that processes are kept for. Those of a client that stays connected are closed when it goes. */
export interface Keeper {
  /** Short-lived clients, such as the CLI, leave their processes for the next one. */
  readonly transient: boolean;
  readonly closed: boolean;
}

/** Starting or ending a process competes for the processor, so it waits this long for an answer to reach its caller. */
export const DELIVERY_MS = 100;

interface Kept {
  process: ClaudeProcess;
  keeper: Keeper;
  expiry: NodeJS.Timeout;
  /** Absent on a spare. */
  sessionId?: string;
}

/** The processes that are waiting: spares for new sessions, and each session's own between its turns. */
export class Pool {
  readonly #supervisor = new Supervisor();
  readonly #all = new Set<ClaudeProcess>();
  /** Least recently used first. */
  readonly #kept = new Set<Kept>();
  readonly #closingSessions = new Map<string, Promise<void>>();
  readonly #described = new Map<string, { freshness: string; info: Promise<ProcessInfo> }>();
  #closed = false;

  get isClosed(): boolean {
    return this.#closed;
  }

  get counts(): { processes: number; spares: number } {
    return { processes: this.#all.size, spares: this.#spares().length };
  }

  start(launch: Launch, tuning: Tuning, resume?: Resume): ClaudeProcess {
    const process = new ClaudeProcess(launch, tuning, this.#supervisor, resume);
    this.#all.add(process);
    void process.ended.then(() => {
      this.#all.delete(process);
      for (const kept of this.#kept) if (kept.process === process) this.#remove(kept);
    });
    return process;
  }

  /** A process for a new conversation: the oldest spare that fits, else a new one. */
  take(launch: Launch, tuning: Tuning): ClaudeProcess {
    const [spare] = this.#freshSpares(launch);
    return spare ? this.#remove(spare) : this.start(launch, tuning);
  }

  /** What a process of this launch says at its start. One is started to ask, and the answer is kept while it is fresh. */
  describe(launch: Launch, tuning: Tuning): Promise<ProcessInfo> {
    const { key, freshness } = launch;
    const known = this.#described.get(key);
    if (known?.freshness === freshness) return known.info;
    const process = this.start(launch, tuning);
    this.#described.set(key, { freshness, info: process.ready });
    process.ready.then(
      () => process.close(),
      () => this.#described.delete(key),
    );
    return process.ready;
  }

  /** Starts spares for more calls like this one: one at the cost of another kind's, and up to `most` where there is room. */
  stock(launch: Launch, tuning: Tuning, limits: PoolLimits, keeper: Keeper, most = limits.spares): void {
    if (this.#closed || limits.spares === 0 || (keeper.closed && !keeper.transient)) return;
    let fitting = this.#freshSpares(launch).length;
    while (fitting === 0 && this.#spares().length >= limits.spares) this.#evictSpare();
    for (; fitting < most && this.#spares().length < limits.spares; fitting++) {
      const process = this.start(launch, tuning);
      process.warmUp();
      const seconds = Math.min(limits.maxLifetimeSeconds, keeper.transient ? limits.idleSeconds : Infinity);
      // An editor stays open all day, and its next call should find a process too.
      this.#keep({ process, keeper }, seconds, () => keeper.transient || this.stock(launch, tuning, limits, keeper, 1));
    }
  }

  /** Keeps a session's process for its next turn. */
  park(sessionId: string, process: ClaudeProcess, limits: PoolLimits, keeper: Keeper): void {
    const secondsToLive = limits.maxLifetimeSeconds - (Date.now() - process.startedAt) / 1000;
    const kept = this.#keep({ process, keeper, sessionId }, Math.min(limits.idleSeconds, secondsToLive));
    if (this.#closed || secondsToLive <= 0 || (keeper.closed && !keeper.transient)) void this.#discard(kept);
    setTimeout(() => this.#trim(limits.maxIdleProcesses), DELIVERY_MS).unref();
  }

  /** The session's process if it is still fit for use. Otherwise it is gone on return, so that a resume is safe. */
  async reclaim(
    sessionId: string,
    fits: (process: ClaudeProcess) => boolean = () => false,
  ): Promise<ClaudeProcess | undefined> {
    const kept = [...this.#kept].find((other) => other.sessionId === sessionId);
    if (kept?.process.isOpen && fits(kept.process)) return this.#remove(kept);
    await (kept ? this.#discard(kept) : this.#closingSessions.get(sessionId));
    return undefined;
  }

  async release(keeper: Keeper): Promise<void> {
    if (keeper.transient) return;
    await Promise.all([...this.#kept].filter((kept) => kept.keeper === keeper).map((kept) => this.#discard(kept)));
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const kept of this.#kept) this.#remove(kept);
    await Promise.all([...this.#all].map((process) => process.close()));
    this.#supervisor.close();
  }

  #trim(most: number): void {
    const parked = [...this.#kept].filter((other) => other.sessionId !== undefined);
    for (const oldest of parked.slice(0, Math.max(0, parked.length - most))) void this.#discard(oldest);
  }

  #spares(): Kept[] {
    return [...this.#kept].filter(({ sessionId }) => sessionId === undefined);
  }

  /** Also closes the ones that have read something which has since changed. */
  #freshSpares({ key, freshness }: Launch): Kept[] {
    for (const spare of this.#spares()) {
      const { launch, isOpen } = spare.process;
      if (!isOpen || (launch.key === key && launch.freshness !== freshness)) void this.#discard(spare);
    }
    return this.#spares().filter(({ process }) => process.launch.key === key);
  }

  #evictSpare(): void {
    const spares = this.#spares();
    const keys = spares.map(({ process }) => process.launch.key);
    const victim = spares.find(({ process }, index) => keys.indexOf(process.launch.key) < index) ?? spares[0];
    if (victim) void this.#discard(victim);
  }

  #keep(entry: Omit<Kept, 'expiry'>, seconds: number, onExpiry?: () => unknown): Kept {
    const kept: Kept = { ...entry, expiry: after(Math.max(0, seconds), () => void this.#discard(kept).then(onExpiry)) };
    this.#kept.add(kept);
    return kept;
  }

  #remove(kept: Kept): ClaudeProcess {
    clearTimeout(kept.expiry);
    this.#kept.delete(kept);
    return kept.process;
  }

  async #discard(kept: Kept): Promise<void> {
    const closing = this.#remove(kept).close();
    if (kept.sessionId === undefined) return closing;
    this.#closingSessions.set(kept.sessionId, closing);
    await closing;
    this.#closingSessions.delete(kept.sessionId);
  }
}
