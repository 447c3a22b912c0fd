import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { collect, costing, createWorld, heldReply, stall, untilText, use } from '../support/index.ts';

const last = (world) => world.model.requests.at(-1);
const pids = (world) => world.claudes().map(({ pid }) => pid);
const onLinux = test.skipIf(process.platform !== 'linux');

test("a follow-up from a bridge started elsewhere has the session's own folder, model and permissions", async () => {
  const world = await createWorld();
  world.write('../other/b.txt', 'b');
  const first = await world.embed();
  const { sessionId } = await first.delegate({ prompt: 'Remember PELICAN.', model: 'haiku', allowedTools: ['Read'] });
  await first.close();

  const second = await world.embed({ cwd: world.path('../other'), settings: { model: 'opus' } });
  world.model.script([
    { tools: ['a.txt', '../other/b.txt'].map((name) => ({ name: 'Read', input: { file_path: world.path(name) } })) },
  ]);
  expect(await second.followUp({ sessionId: sessionId.slice(0, 6), prompt: 'Read.' })).toMatchObject({
    sessionId,
    status: 'completed',
    notices: [],
  });
  expect(last(world).body.model).toContain('haiku');
  expect(last(world).raw).toContain('PELICAN');
  expect(last(world).tools.join()).not.toMatch(/Edit|Bash|Grep/);
  expect(
    last(world)
      .toolResults.map(({ isError }) => isError)
      .toSorted((a, b) => a - b),
  ).toEqual([false, true]);
});

test('two follow-ups at once are both in the history, in order, each with its own answer', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  const { sessionId } = await bridge.ask({ prompt: 'zero' });
  const results = await Promise.all([
    bridge.followUp({ sessionId, prompt: 'one', files: ['a.txt'] }),
    bridge.followUp({ sessionId, prompt: 'two' }),
  ]);
  expect(results.map(({ text }) => text)).toEqual(['echo: one', 'echo: two']);
  expect(last(world).raw).toMatch(/echo: zero.*"one.*echo: one.*"two/);
});

test('each turn has its own cost, across a resume and a fork too', async () => {
  const world = await createWorld();
  world.model.script(() => costing(0.01));
  const bridge = await world.embed();
  const first = await bridge.ask({ prompt: 'one' });
  const { sessionId } = first;
  const second = await bridge.followUp({ sessionId, prompt: 'two' });
  await bridge.stop({ sessionId, end: true });
  world.model.script([costing(0.004, use('Glob', { pattern: '*' })), costing(0.006), costing(0.01)]);
  const resumed = await bridge.followUp({ sessionId, prompt: 'three' });
  const forked = await bridge.followUp({ sessionId, prompt: 'four', fork: true });
  expect([first, second, resumed, forked].map(({ costUsd, sessionCostUsd }) => [costUsd, sessionCostUsd])).toEqual([
    [0.01, 0.01],
    [0.01, 0.02],
    [0.01, 0.03],
    [0.01, 0.01],
  ]);
  expect(second.usage).toEqual({ inputTokens: 0, outputTokens: 1000, cacheReadTokens: 0, cacheWriteTokens: 0 });
  expect((await bridge.ping()).spentTodayUsd).toBe(0.04);
});

test('a fork knows the finished turns, and neither side sees the other afterwards', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  const { sessionId } = await bridge.ask({ prompt: 'COMMON' });
  const early = await bridge.followUp({ sessionId, prompt: 'EARLY-BRANCH', fork: true });
  expect(early).toMatchObject({ notices: [], turn: 1 });
  expect(last(world).raw).toContain('echo: COMMON');

  world.model.script([stall('UNFINISHED')]);
  await bridge.followUp({ sessionId, prompt: 'TRUNK', waitSeconds: 0 });
  await untilText(bridge, sessionId, 'UNFINISHED');
  expect(last(world).raw).not.toContain('EARLY-BRANCH');
  const late = await bridge.followUp({ sessionId, prompt: 'LATE-BRANCH', fork: true });
  expect(new Set([sessionId, early.sessionId, late.sessionId]).size).toBe(3);
  expect(last(world).raw).toContain('echo: COMMON');
  expect(last(world).raw).not.toContain('TRUNK');
});

test('a call that outlasts its wait returns the id, and check later gives the whole answer', async () => {
  const world = await createWorld();
  const reply = heldReply();
  world.model.script(reply.give);
  const bridge = await world.embed();
  const { sessionId, status, next } = await bridge.ask({ prompt: 'hi', waitSeconds: 0.2 });
  expect(status).toBe('running');
  expect(next).toContain(`check with sessionId "${sessionId}"`);
  reply.release('The whole answer.');
  expect(await bridge.check({ sessionId, waitSeconds: 60 })).toMatchObject({
    status: 'completed',
    text: 'The whole answer.',
  });
});

test('a turn that passes its timeout keeps its partial text and its id, and can be continued', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  const { sessionId } = await bridge.ask({ prompt: 'hi' });
  world.model.script([stall('So far, so good.')]);
  expect(await bridge.followUp({ sessionId, prompt: 'slow', timeoutSeconds: 2 })).toMatchObject({
    sessionId,
    status: 'failed',
    error: { code: 'timeout' },
    text: 'So far, so good.',
  });
  await expect.poll(() => last(world).aborted).toBe(true);
  expect(await bridge.followUp({ sessionId, prompt: 'go on' })).toMatchObject({ status: 'completed' });
  expect(last(world).raw).toContain('So far, so good.');
});

test('an answer that ran into the output limit is returned whole', async () => {
  const world = await createWorld();
  world.model.script([{ text: 'The first half, ', stopReason: 'max_tokens' }, 'and the second.']);
  expect((await (await world.embed()).ask({ prompt: 'hi' })).text).toBe('The first half, and the second.');
});

test("a session goes on from the bridge's log when Claude Code's transcript is gone", async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  const { sessionId } = await bridge.ask({ prompt: 'Remember PELICAN.' });
  await bridge.stop({ sessionId, end: true });
  rmSync(world.path('../.claude/projects'), { recursive: true });
  expect(await bridge.followUp({ sessionId, prompt: 'Which bird?' })).toMatchObject({
    status: 'completed',
    notices: [expect.stringContaining('transcript')],
  });
  expect(last(world).raw).toContain('echo: Remember PELICAN.');
});

test('an ephemeral turn stores nothing, in the bridge or in Claude Code', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  const { sessionId } = await bridge.ask({ prompt: 'PRIVATE-ONE', ephemeral: true });
  await bridge.followUp({ sessionId, prompt: 'PRIVATE-TWO' });
  expect(last(world).raw).toContain('echo: PRIVATE-ONE');
  expect(await collect(bridge.events(sessionId, { untilIdle: true }))).toContainEqual(
    expect.objectContaining({ type: 'agent.reply', text: 'echo: PRIVATE-TWO' }),
  );
  const stored = await bridge.ask({ prompt: 'PUBLIC' });
  await bridge.followUp({ sessionId: stored.sessionId, prompt: 'PRIVATE-THREE', ephemeral: true });
  expect(last(world).raw).toContain('echo: PUBLIC');
  await bridge.close();
  const found = execFileSync('grep', ['-rhoE', 'PRIVATE-[A-Z]+|PUBLIC', world.base], { encoding: 'utf8' });
  expect(new Set(found.trim().split('\n'))).toEqual(new Set(['PUBLIC']));
});

onLinux('a process is kept between turns, and resumed after it closes or crashes', async () => {
  const world = await createWorld();
  const bridge = await world.embed({ settings: { maxIdleProcesses: 1 } });
  const { sessionId } = await bridge.ask({ prompt: 'FIRST' });
  const [own] = pids(world);
  await bridge.followUp({ sessionId, prompt: 'second', model: 'opus', effort: 'low' });
  expect(pids(world)).toEqual([own]);

  await bridge.ask({ prompt: 'another session' });
  await expect.poll(() => pids(world)).not.toContain(own);
  world.model.script([stall('CUT-SHORT')]);
  await bridge.followUp({ sessionId, prompt: 'third', waitSeconds: 0 });
  await untilText(bridge, sessionId, 'CUT-SHORT');
  expect(last(world).raw).toContain('echo: FIRST');

  for (const pid of pids(world)) process.kill(pid, 'SIGKILL');
  expect(await bridge.check({ sessionId, waitSeconds: 30 })).toMatchObject({
    error: { code: 'claude_crashed' },
    text: 'CUT-SHORT',
  });
  expect(await bridge.followUp({ sessionId, prompt: 'fourth' })).toMatchObject({
    status: 'completed',
    costUsd: 0.0003,
  });
  expect(last(world).raw).toMatch(/echo: second.*third/);
});

onLinux.each(['idleSeconds', 'maxLifetimeSeconds'])('%s closes the process and not the session', async (setting) => {
  const world = await createWorld();
  const bridge = await world.embed({ settings: { [setting]: 0.2 } });
  const { sessionId } = await bridge.ask({ prompt: 'FIRST' });
  await expect.poll(() => pids(world)).toEqual([]);
  await bridge.followUp({ sessionId, prompt: 'second' });
  expect(last(world).raw).toContain('echo: FIRST');
});

onLinux('spares are used, bounded, and never stale', async () => {
  const world = await createWorld({ files: { 'CLAUDE.md': 'RULE-1 @docs/more.md', 'docs/more.md': 'IMPORT-1' } });
  const bridge = await world.embed({ settings: { spares: 1, maxIdleProcesses: 0 } });
  const askWithSpareReady = async (input) => {
    await bridge.ask({ prompt: 'warm up', ...input });
    // Claude Code lists itself once it has started, and reads its instructions right after.
    await expect
      .poll(() => pids(world).length === 1 && world.exists(`../.claude/sessions/${pids(world)[0]}.json`))
      .toBe(true);
    await new Promise((resolve) => setTimeout(resolve, 300));
  };
  await askWithSpareReady();
  const [spare] = pids(world);
  await bridge.ask({ prompt: 'hi', model: 'haiku' });
  await expect.poll(() => pids(world)).not.toContain(spare);
  expect(last(world).body.model).toContain('haiku');

  for (const [name, text] of [
    ['CLAUDE.md', 'RULE-2 @docs/more.md'],
    ['docs/more.md', 'IMPORT-2'],
    ['.claude/rules/new.md', 'ADDED-3'],
  ]) {
    await askWithSpareReady();
    world.write(name, text);
    await bridge.ask({ prompt: 'hi' });
    expect(last(world).raw).toContain(text);
  }

  world.git('worktree', 'add', '--quiet', '-b', 'first-branch', '../linked');
  await askWithSpareReady({ cwd: '../linked' });
  world.git('-C', '../linked', 'switch', '--quiet', '--create', 'second-branch');
  await bridge.ask({ prompt: 'hi', cwd: '../linked' });
  expect(last(world).raw).toContain('Current branch: second-branch');
});

onLinux('a client that stays open gets a new spare when the old one ages out', async () => {
  const world = await createWorld();
  const bridge = await world.embed({ settings: { spares: 1, maxIdleProcesses: 0, maxLifetimeSeconds: 1 } });
  await bridge.ask({ prompt: 'hi' });
  const seen = new Set();
  await expect.poll(() => pids(world).reduce((all, pid) => all.add(pid), seen).size).toBeGreaterThan(2);
});

test('turns start in the order of their calls, and background work leaves the last slot free', async () => {
  const world = await createWorld();
  const bridge = await world.embed({ settings: { maxConcurrent: 2 } });
  const replies = { b1: heldReply(), f1: heldReply() };
  world.model.script(({ prompt }) => replies[prompt]?.give() ?? 'ok');
  const background = (prompt) => bridge.delegate({ prompt, background: true, permissionMode: 'plan' });
  await background('b1');
  await replies.b1.asked;
  const b2 = await background('b2');
  expect(b2).toMatchObject({ status: 'queued', queuePosition: 1, activity: expect.stringContaining('slot') });
  await bridge.ask({ prompt: 'f1', waitSeconds: 0 });
  await replies.f1.asked;
  const queued = [
    await bridge.ask({ prompt: 'f2', waitSeconds: 0 }),
    await bridge.ask({ prompt: 'dropped', waitSeconds: 0 }),
    await bridge.ask({ prompt: 'f3', waitSeconds: 0 }),
  ];
  expect(queued.map(({ queuePosition }) => queuePosition)).toEqual([2, 3, 4]);
  await bridge.stop({ sessionId: queued[1].sessionId });
  replies.f1.release('ok');
  await bridge.check({ sessionId: queued[2].sessionId, waitSeconds: 60 });
  replies.b1.release('ok');
  await bridge.check({ sessionId: b2.sessionId, waitSeconds: 60 });
  expect(world.model.requests.map(({ prompt }) => prompt)).toEqual(['b1', 'f1', 'f2', 'f3', 'b2']);
});

test('check reports the activity, the to-do list, the files and the cost so far', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  const task = (subject) => use('TaskCreate', { subject, description: subject });
  world.model.script([
    task('Write'),
    task('Test'),
    use('TaskUpdate', { taskId: '1', status: 'completed' }),
    use('Write', { file_path: world.path('b.txt'), content: 'b' }),
    stall(),
  ]);
  const { sessionId } = await bridge.delegate({ prompt: 'hi', background: true, name: 'my task' });
  await untilText(bridge, sessionId, 'Half');
  expect(await bridge.check({ sessionId })).toMatchObject({
    status: 'running',
    activity: 'Writing',
    todos: [
      { text: 'Write', status: 'completed' },
      { text: 'Test', status: 'pending' },
    ],
    changedFiles: ['b.txt'],
    costUsd: 0.0024,
    turns: 1,
  });
  expect((await bridge.listSessions({ status: 'running', cwd: '.' })).sessions).toMatchObject([
    { name: 'my task', costUsd: 0.0024 },
  ]);
  expect((await bridge.listSessions({ status: 'failed' })).sessions).toEqual([]);
});

test('a fork has a last turn that was cut short', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  world.model.script(['First.', stall('CUT-SHORT')]);
  const { sessionId } = await bridge.ask({ prompt: 'one' });
  await bridge.followUp({ sessionId, prompt: 'two', waitSeconds: 0 });
  await untilText(bridge, sessionId, 'CUT-SHORT');
  await bridge.stop({ sessionId });
  await bridge.followUp({ sessionId, prompt: 'three', fork: true });
  expect(last(world).raw).toMatch(/First.*CUT-SHORT/);
});

onLinux('a Claude Code that hangs does not defeat the timeout', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  const { sessionId } = await bridge.ask({ prompt: 'hi' });
  process.kill(pids(world)[0], 'SIGSTOP');
  expect((await bridge.followUp({ sessionId, prompt: 'hi', model: 'opus', timeoutSeconds: 0.3 })).error.code).toBe(
    'timeout',
  );
  expect(pids(world)).toEqual([]);
});

test('an onUpdate that throws fails its own call, and no other', async () => {
  const world = await createWorld({ env: { CLAUDE_BRIDGE_SPARES: '0' } });
  const bridge = await world.connect();
  const other = bridge.ask({ prompt: 'other' });
  await expect(bridge.ask({ prompt: 'hi' }, { onUpdate: () => JSON.parse('{') })).rejects.toThrow(SyntaxError);
  expect((await other).status).toBe('completed');
});
