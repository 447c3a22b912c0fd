import { expect } from 'vitest';
import { createWorld } from '../support/index.ts';
import { openClaude } from './terminal.js';

/** A terminal that had a first prompt typed into it, and was attached afterwards. */
export async function attachedTerminal({ env = {}, args = [] } = {}) {
  const world = await createWorld({ env: { CLAUDE_BRIDGE_SPARES: '0', ...env } });
  const terminal = await openClaude(world, args);
  await terminal.type('my first prompt');
  await terminal.sees('echo: my first prompt');
  const attach = await world.cli(['attach']);
  expect(attach.code, attach.stderr).toBe(0);
  const sessionId = attach.stdout.trim();
  const bridge = await world.connect();
  const send = (prompt, more = {}) => bridge.followUp({ sessionId, prompt, ...more });
  return { world, terminal, attach, sessionId, bridge, send };
}

export function logOf(world, sessionId) {
  const lines = world.read(`${world.dir}/state/sessions/${sessionId}/log.jsonl`).trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

export const prompts = (world) => world.model.requests.filter(({ step }) => step === 0).map(({ prompt }) => prompt);

/** What Claude Code itself records of a running terminal. */
export const stateOf = (world, { pid }) => JSON.parse(world.read(`../.claude/sessions/${pid}.json`));
