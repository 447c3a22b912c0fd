import { BridgeError } from '../core/errors.ts';
import type { Environment } from '../core/settings.ts';
import { table } from '../core/wording.ts';
import { controlService } from '../service/control.ts';
import { layoutOf } from '../settings/layout.ts';
import { print, printJson } from './output.ts';

export async function service(env: Environment, action: string, { json }: { json?: boolean }): Promise<void> {
  if (action !== 'status' && action !== 'stop')
    throw new BridgeError('invalid_input', `service has no action ${action}.`, 'Use status or stop.');
  const status = await controlService(layoutOf(env), action === 'stop' ? 'shutdown' : 'status');
  const turns = status ? status.runningTurns + status.queuedTurns : 0;
  if (json)
    return printJson(
      action === 'stop' ? { running: false, interruptedTurns: turns } : { running: status !== undefined, ...status },
    );
  if (!status) return print('The service is not running. Any call starts it.');
  if (action === 'stop')
    return print(
      `The service has stopped.${turns > 0 ? ` Turns interrupted: ${turns}. A follow-up continues each.` : ''}`,
    );
  print(
    table([
      ['Process', `${status.pid}, release ${status.version}, ${status.memoryMb} MB`],
      ['Started', status.startedAt],
      ['Clients', String(status.clients)],
      ['Turns', `${status.runningTurns} running, ${status.queuedTurns} queued`],
      ['Claude Code', `${status.processes} processes, ${status.spares} of them spare`],
    ]),
  );
}
