// JSON in and errors out, for REST and the dashboard.
import type { HonoRequest } from 'hono';
import { BridgeError, describeError, type ErrorCode, messageOf } from '../../core/errors.ts';
import { decodeText } from '../../system/files.ts';
import { Refusal } from '../guards.ts';

const STATUSES: Partial<Record<ErrorCode, number>> = {
  invalid_input: 400,
  invalid_schema: 400,
  invalid_file: 400,
  invalid_folder: 400,
  invalid_mcp_config: 400,
  not_permitted: 403,
  nested_bridge: 403,
  session_not_found: 404,
  request_not_found: 404,
  session_unavailable: 409,
  conflict: 409,
  queue_full: 429,
  budget_exceeded: 429,
  cancelled: 503,
  interrupted: 503,
  claude_unavailable: 503,
  service_unavailable: 503,
  disk_full: 507,
};

const HEADERS: Record<number, Record<string, string>> = {
  401: { 'www-authenticate': 'Bearer' },
  405: { allow: 'POST' },
};

export function errorResponse(thrown: unknown): Response {
  const error = describeError(thrown);
  const status = thrown instanceof Refusal ? thrown.status : (STATUSES[error.code] ?? 500);
  return Response.json({ error }, { status, headers: HEADERS[status] });
}

/** Nothing for an empty body. The content type is not looked at, because `curl -d` sends a wrong one. */
export async function readJson(request: HonoRequest): Promise<unknown> {
  const text = decodeText(new Uint8Array(await request.arrayBuffer()));
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch (error) {
    throw new BridgeError('invalid_input', `The body is not JSON: ${messageOf(error)}.`, 'Send one JSON object.');
  }
}
