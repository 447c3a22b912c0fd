import type { z } from 'zod';
import { BridgeError, type ErrorInfo } from '../core/errors.ts';
import type { DashboardMethod } from '../http/dashboard/app.ts';
import type { Methods } from '../operations/protocol.ts';
import type { OPERATIONS } from '../operations/registry.ts';

const TOKEN_KEY = 'token';

type Operations = typeof OPERATIONS;
interface Actions {
  follow_up: Operations['followUp'];
  respond: Operations['respond'];
  stop: Operations['stop'];
  changes: Operations['changes'];
}
export type Input<Name extends keyof Actions> = z.input<Actions[Name]['input']>;
export type Output<Name extends keyof Actions> = z.output<Actions[Name]['output']>;

export class Locked extends BridgeError {}

/** Moves the link's token out of the address bar, into storage that only this host and port can read. */
export function takeToken(): boolean {
  const token = /^#token=(\w+)/.exec(location.hash)?.[1];
  if (!token) return false;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, '', '#/');
  return true;
}

export async function request<Method extends DashboardMethod>(
  method: Method,
  params: Methods[Method]['params'],
  signal?: AbortSignal,
): Promise<Methods[Method]['result']> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}`, 'content-type': 'application/json' };
  const response = await fetch(`/api/${method}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(params),
    signal,
  }).catch(() => {
    const hint = 'Run `claude-bridge dashboard` again, and open its new link.';
    throw new BridgeError('service_unavailable', 'The dashboard has stopped.', hint);
  });
  const body: unknown = await response.json();
  if (response.ok) return body as Methods[Method]['result'];
  const { code, message, hint } = (body as { error: ErrorInfo }).error;
  throw new (response.status === 401 ? Locked : BridgeError)(code, message, hint);
}

export async function act<Name extends keyof Actions>(name: Name, input: Input<Name>): Promise<Output<Name>> {
  return (await request('call', { name, input })).output as Output<Name>;
}
