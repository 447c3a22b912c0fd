import { describeError } from '../../core/errors.ts';

export interface Finding {
  check: string;
  /** With a `warning` the bridge works, but not all of it. `info` is about something optional. */
  status: 'ok' | 'info' | 'warning' | 'failed';
  detail: string;
  fix?: string;
}

export function failure(check: string, thrown: unknown): Finding {
  const { message, hint } = describeError(thrown);
  return { check, status: 'failed', detail: message, fix: hint };
}
