import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, createWorld, ROOT } from '../support/index.ts';
import { attachedTerminal, logOf, prompts } from './support.ts';
import { onboard, openClaude, openTerminal, TERMINAL_ENV } from './terminal.js';

const claudesOf = (world) => world.processes(/--plugin-dir/);

test('the plugin and its marketplace pass strict validation, which also checks the types', async () => {
  const world = await createWorld();
  const binary = await onboard(world);
  for (const folder of [join(ROOT, 'plugin'), ROOT]) {
    const output = execFileSync(binary, ['plugin', 'validate', '--strict', folder], {
      env: world.env,
      encoding: 'utf8',
    });
    expect(output).toContain('Validation passed');
  }
  const versionIn = (path) => JSON.parse(world.read(join(ROOT, path))).version;
  expect(versionIn('plugin/.claude-plugin/plugin.json')).toBe(versionIn('package.json'));
});

test('attach lists the sessions where it is not clear which is meant, and leaves the others alone', async () => {
  const world = await createWorld();
  await onboard(world);
  expect(await world.cli(['attach'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No interactive Claude Code'),
  });
  expect((await world.cli(['detach'])).stdout).toBe('Nothing is attached.\n');
  const first = await openClaude(world, ['--name', 'first']);
  const second = await openClaude(world, ['--name', 'second']);
  mkdirSync(world.path('../other'));
  for (const [args, cwd] of [
    [[], world.repo],
    [[], world.path('../other')],
    [['third'], world.repo],
  ]) {
    const { code, stderr } = await world.cli(['attach', ...args], { cwd });
    expect(code).toBe(2);
    for (const { pid } of [first, second]) expect(stderr).toContain(String(pid));
  }
  expect(world.exists(`${world.dir}/marketplace`)).toBe(false);

  const { sessionId, pid } = (await world.cli(['attach', 'second', '--json'])).json;
  expect(pid).toBe(second.pid);
  await first.type('only mine');
  await first.sees('echo: only mine');
  await world.cli(['follow-up', sessionId, 'for the second']);
  await second.sees('echo: for the second');
  expect(world.model.requests.at(-1).raw).not.toContain('only mine');
  expect(first.drawn()).not.toMatch(/attached|for the second/);

  const bridge = await world.connect();
  await bridge.stop({ sessionId, end: true });
  expect(logOf(world, sessionId).at(-1)).toMatchObject({ type: 'session.ended', reason: 'stopped' });
  await second.type('still here');
  await second.sees('echo: still here');
});

test('of two terminals with one conversation open, only the attached one gets messages', async () => {
  const { world, terminal, send } = await attachedTerminal();
  const { conversation } = (await world.cli(['attach', '--json'])).json;
  const twin = await openClaude(world, ['--resume', conversation]);
  await twin.type('only in the twin');
  await twin.sees('echo: only in the twin');

  // With the attached one held up, the twin would be first to find the next service.
  process.kill(terminal.pid, 'SIGSTOP');
  await world.cli(['service', 'stop']);
  expect(await send('for the first')).toMatchObject({ error: { code: 'session_unavailable' } });
  process.kill(terminal.pid, 'SIGCONT');
  expect(twin.drawn()).not.toContain('attached');

  const { sessionId } = (await world.cli(['attach', String(twin.pid), '--json'])).json;
  await world.cli(['service', 'stop']);
  await world.cli(['follow-up', sessionId, 'for the twin']);
  expect(world.model.requests.at(-1).raw).toContain('only in the twin');
  expect(await send('for the first')).toMatchObject({ text: 'echo: for the first' });
  expect(world.model.requests.at(-1).raw).not.toContain('only in the twin');
});

test('launch without a terminal is attached from the start, and stops with its session or its launcher', async () => {
  const world = await createWorld({ env: TERMINAL_ENV });
  await onboard(world);
  const ways = [
    (_, sessionId) => world.cli(['stop', sessionId, '--end']),
    (child) => child.kill('SIGTERM'),
    (child) => child.kill('SIGKILL'),
  ];
  for (const stop of ways) {
    const { child, output, done } = world.start(['launch', '--model', 'haiku']);
    await expect.poll(() => output.stdout || output.stderr, { timeout: 50_000 }).toMatch(/^\w{16}\n/);
    const sessionId = output.stdout.trim();
    const { json } = await world.cli(['follow-up', sessionId, 'hello', '--json']);
    expect(json).toMatchObject({ text: 'echo: hello', model: expect.stringContaining('haiku') });
    await stop(child, sessionId);
    expect((await done).code).toBe(stop === ways[2] ? null : 0);
    await expect.poll(() => claudesOf(world)).toEqual([]);
    await expect.poll(() => logOf(world, sessionId).at(-1).type).toBe('session.ended');
  }
});

test('launch says which dialog is waiting and does not answer it; on a terminal the person does', async () => {
  const world = await createWorld({ env: TERMINAL_ENV });
  await onboard(world, { keyApproved: false });
  expect(await world.cli(['launch'])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('may use the API key'),
  });
  expect((await world.cli(['launch', '--nonsense'])).stderr).toMatch(/unknown option[^]*Check the arguments/);

  const untrusted = await createWorld({ env: TERMINAL_ENV });
  await onboard(untrusted, { trusted: false });
  expect(await untrusted.cli(['launch'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('may trust this folder'),
  });
  expect(untrusted.read('../.claude.json')).not.toMatch(/"hasTrustDialogAccepted": ?true/);
  expect([...claudesOf(world), ...claudesOf(untrusted)]).toEqual([]);

  const trusted = await createWorld();
  await onboard(trusted);
  const terminal = openTerminal(trusted, process.execPath, [CLI, 'launch']);
  await terminal.sees('attached as');
  const [{ sessionId }] = (await trusted.cli(['list-sessions', '--json'])).json.sessions;
  await trusted.cli(['follow-up', sessionId, 'from outside']);
  await terminal.sees('echo: from outside');
  await terminal.type('/exit');
  expect(await terminal.exited).toMatchObject({ exitCode: 0 });
  expect(prompts(trusted)).toEqual(['from outside']);
});
