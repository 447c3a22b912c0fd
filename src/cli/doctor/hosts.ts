import type { Environment } from '../../core/settings.ts';
import { hostStatuses } from '../../hosts/status.ts';
import type { Finding } from './finding.ts';

const STATUS = { installed: 'ok', 'not installed': 'info', doubtful: 'warning', broken: 'failed' } as const;

export function checkHosts(env: Environment): Finding[] {
  const findings = hostStatuses({ env, platform: process.platform }).map(({ host, file, state, problem, fix }) => ({
    check: `Host ${host}`,
    status: STATUS[state],
    detail: problem ? `${file}: ${problem}` : `${state === 'installed' ? 'Installed' : 'Not installed'} in ${file}`,
    fix: state === 'not installed' ? `To use the bridge there, run \`claude-bridge install ${host}\`.` : fix,
  }));
  return findings.length > 0
    ? findings
    : [{ check: 'Hosts', status: 'info', detail: 'None was found on this machine' }];
}
