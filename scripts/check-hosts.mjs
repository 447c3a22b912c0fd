// Installs the real Codex CLI, Gemini CLI and Claude Code into a temporary folder, and has each call the bridge.
// Usage: npm run check:hosts [-- --from FOLDER] [HOST...]. FOLDER already has them in its node_modules.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { root } from './evaluate.mjs';
import { npm } from './npm.mjs';

const PACKAGES = ['@openai/codex@0.177', '@google/gemini-cli@0.72', '@anthropic-ai/claude-code@2.1.358'];

const { values, positionals } = parseArgs({ options: { from: { type: 'string' } }, allowPositionals: true });
const folder = values.from ? resolve(values.from) : mkdtempSync(join(tmpdir(), 'claude-bridge-hosts-'));
try {
  if (!values.from) npm(folder, 'install', '--prefix', folder, '--ignore-scripts', ...PACKAGES);
  const args = ['scripts/offline.mjs', 'test/hosts/run.js', folder, ...positionals];
  process.exitCode = spawnSync(process.execPath, args, { cwd: root, stdio: 'inherit' }).status ?? 1;
} finally {
  if (!values.from) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
