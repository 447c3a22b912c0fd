import { deferred, type Deferred, onAbort } from '../core/async.ts';
import { BridgeError } from '../core/errors.ts';

export const MAX_QUEUED = 200;

export interface Demand {
  /** Things that only one job may use at a time, each with the words for waiting on it. */
  locks: Record<string, string>;
  /** The client's `MAX_CONCURRENT`; `Infinity` for a job that runs no process of ours and takes no slot. */
  limit: number;
  background: boolean;
}

/** A job's place in the scheduler. */
export interface Ticket {
  /** Resolves when the job may start. Rejects if its signal aborts first. */
  admitted: Promise<void>;
  /** Where it stands in the queue and why, while it waits. */
  waiting(): { position: number; reason: string } | undefined;
  /** Gives up the slot but keeps the locks. */
  pause(): void;
  /** Gets a slot again, ahead of jobs that have not started. */
  resume(): Promise<void>;
  release(): void;
}

interface Job extends Demand {
  phase: 'queued' | 'running' | 'paused' | 'resuming';
  turn: Deferred<void>;
  reason: string;
}

/** First in, first out. A job that waits for a lock holds back only the later jobs that need the same lock. */
export class Scheduler {
  /** In the order of arrival. */
  readonly #jobs = new Set<Job>();

  get counts(): { running: number; queued: number } {
    const queued = this.#inPhase('queued').length;
    return { running: this.#jobs.size - queued, queued };
  }

  isLocked(lock: string): boolean {
    return [...this.#jobs].some((job) => lock in job.locks);
  }

  checkRoom(): void {
    if (this.counts.queued < MAX_QUEUED) return;
    throw new BridgeError(
      'queue_full',
      `${MAX_QUEUED} turns are waiting already.`,
      'Wait for some to finish, or stop them.',
    );
  }

  enqueue(demand: Demand, signal?: AbortSignal): Ticket {
    const job: Job = { ...demand, phase: 'queued', turn: deferred(), reason: '' };
    const stopListening = onAbort(signal, () => job.turn.reject(signal?.reason));
    this.#jobs.add(job);
    this.#admit();
    return {
      admitted: job.turn.promise,
      waiting: () =>
        job.phase === 'queued' ? { position: this.#inPhase('queued').indexOf(job) + 1, reason: job.reason } : undefined,
      pause: () => {
        job.turn.resolve();
        job.phase = 'paused';
        this.#admit();
      },
      resume: () => {
        if (job.phase === 'paused' && !signal?.aborted) Object.assign(job, { phase: 'resuming', turn: deferred() });
        this.#admit();
        return job.turn.promise;
      },
      release: () => {
        stopListening();
        this.#jobs.delete(job);
        this.#admit();
      },
    };
  }

  #inPhase(phase: Job['phase']): Job[] {
    return [...this.#jobs].filter((job) => job.phase === phase);
  }

  #admit(): void {
    let slotsTaken = this.#inPhase('running').filter(({ limit }) => limit < Infinity).length;
    const taken = new Set(
      [...this.#jobs].filter(({ phase }) => phase !== 'queued').flatMap(({ locks }) => Object.keys(locks)),
    );
    for (const job of [...this.#inPhase('resuming'), ...this.#inPhase('queued')]) {
      const locks = job.phase === 'queued' ? Object.entries(job.locks) : [];
      const blocked = locks.find(([lock]) => taken.has(lock));
      for (const [lock] of locks) taken.add(lock);
      // Background work leaves the last slot to someone who is waiting for an answer.
      const slots = job.background ? Math.max(1, job.limit - 1) : job.limit;
      if (blocked || slotsTaken >= slots) {
        job.reason = blocked?.[1] ?? `Waiting for a free slot (${slotsTaken} of ${job.limit} in use)`;
        continue;
      }
      job.phase = 'running';
      if (job.limit < Infinity) slotsTaken++;
      job.turn.resolve();
    }
  }
}
