import type { Environment } from '../../core/settings.ts';
import { table } from '../../core/wording.ts';
import { withService } from '../client.ts';
import { EXIT, print, printJson, remark } from '../output.ts';
import { checkBridge } from './bridge.ts';
import type { Finding } from './finding.ts';
import { checkHosts } from './hosts.ts';
import { checkLive } from './live.ts';

const MARKS = { ok: 'ok', info: '-', warning: 'WARN', failed: 'FAIL' };

interface DoctorOptions {
  live?: boolean;
  json?: boolean;
}

function hasFailed(findings: Finding[]): boolean {
  return findings.some(({ status }) => status === 'failed');
}

function conclusion(findings: Finding[], live?: boolean): string {
  if (hasFailed(findings)) return 'Fix what failed, then run this again. docs/troubleshooting.md has more.';
  return live ? 'The bridge works.' : 'Nothing failed. Only a real call shows that the login is valid: add --live.';
}

function rowsOf({ status, check, detail, fix }: Finding): string[][] {
  return [[MARKS[status], check, detail], ...(fix ? [['', '', fix]] : [])];
}

export async function doctor(env: Environment, { live, json }: DoctorOptions): Promise<void> {
  const findings = await withService(env, async (connection, signal): Promise<Finding[]> => {
    const own = await checkBridge(env, connection, signal);
    const all = [...own, ...checkHosts(env)];
    if (!live) return all;
    if (hasFailed(own)) return [...all, { check: 'Live', status: 'info', detail: 'No call was made' }];
    if (!json) remark('Making three real calls...');
    return [...all, ...(await checkLive(connection, signal))];
  });
  if (json) printJson({ ok: !hasFailed(findings), findings });
  else print(`${table(findings.flatMap(rowsOf))}\n\n${conclusion(findings, live)}`);
  if (hasFailed(findings)) process.exitCode = EXIT.failed;
}
