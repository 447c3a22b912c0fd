import { describeError, type ErrorCode } from '../../core/errors.ts';
import { errorResponse } from '../operations/json.ts';

/** An error on its way to a client, before a dialect gives it a shape. */
export interface Failure {
  /** As the Messages API would answer. */
  status: number;
  code: ErrorCode;
  message: string;
  headers: Record<string, string>;
  cause: unknown;
}

/** A turn carries these in its result, so REST has no status for them. */
const MODEL_STATUSES: Partial<Record<ErrorCode, number>> = {
  prompt_too_long: 400,
  auth_failed: 401,
  billing: 402,
  model_not_found: 404,
  rate_limited: 429,
  invalid_output: 502,
  upstream_error: 502,
  claude_crashed: 502,
  timeout: 504,
  overloaded: 529,
};

const USUAL_WAIT_SECONDS = 5;

function secondsToMidnight(): number {
  return Math.ceil((new Date().setHours(24, 0, 0, 0) - Date.now()) / 1000);
}

/** `askedWait` is what the model's service asked for. */
export function failureOf(thrown: unknown, askedWait?: number): Failure {
  const { code, message, hint } = describeError(thrown);
  const status = MODEL_STATUSES[code] ?? errorResponse(thrown).status;
  const usualWait = [429, 503, 529].includes(status) ? USUAL_WAIT_SECONDS : undefined;
  const wait = code === 'budget_exceeded' ? secondsToMidnight() : (askedWait ?? usualWait);
  // The official clients obey this header. Without it they would sleep for hours, or pay for a timeout three times.
  const isHopeless = code === 'budget_exceeded' || code === 'timeout' || (wait ?? 0) > 60;
  return {
    status,
    code,
    cause: thrown,
    message: `${message}${/[.!?]$/.test(message) ? '' : '.'} ${hint}`,
    headers: { ...(wait && { 'retry-after': String(wait) }), ...(isHopeless && { 'x-should-retry': 'false' }) },
  };
}
