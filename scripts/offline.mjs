// Runs a Node script where only loopback can be reached, if the machine allows that: npm and the interactive
// Claude Code try other hosts unasked. Usage: node scripts/offline.mjs SCRIPT [ARGUMENTS]
import { spawnSync } from 'node:child_process';

const isolation = ['--dev-bind', '/', '/', '--unshare-net'];
const canIsolate = spawnSync('bwrap', [...isolation, 'bwrap', ...isolation, 'true']).status === 0;
const [program, ...args] = [...(canIsolate ? ['bwrap', ...isolation] : []), process.execPath, ...process.argv.slice(2)];
process.exitCode = spawnSync(program, args, { stdio: 'inherit' }).status ?? 1;
