import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, createWorld, toolResults, use } from '../support/index.ts';
import { SERVER_PROGRAM, serveRemote } from '../support/mcp-server.js';

const config = (world, mcpServers, name = 'servers.json') =>
  world.write(join(world.dir, 'mcp', name), JSON.stringify({ mcpServers }));
const whoami = (server) => use(`mcp__${server}__whoami`, {});

test('stdio, HTTP and SSE servers work without approval, their secrets stay out of argv and logs, and a broken one is named', async () => {
  const world = await createWorld({ env: { MY_TOKEN: 'secret-from-the-environment' } });
  const { url } = await serveRemote(world);
  config(world, {
    local: { command: process.execPath, args: [SERVER_PROGRAM], env: { SERVER_TOKEN: '${MY_TOKEN}' } },
    web: { url: `${url}/mcp`, headers: { Authorization: 'Bearer secret-from-the-file' } },
    old: { type: 'sse', url: `${url}/sse` },
    broken: { command: 'no-such-program' },
  });
  world.model.script([
    whoami('local'),
    whoami('web'),
    whoami('old'),
    'Done.',
    use('StructuredOutput', { value: 1 }),
    whoami('local'),
  ]);
  const bridge = await world.embed();
  const { sessionId, ...result } = await bridge.delegate({
    prompt: 'work',
    mcpConfigPath: 'servers.json',
    permissionMode: 'default',
  });
  expect(result).toMatchObject({ status: 'completed', notices: [expect.stringContaining('"broken" failed')] });
  expect(toolResults(world).map(({ text }) => text)).toEqual([
    "local secret-from-the-environment, without the model's key",
    'remote Bearer secret-from-the-file',
    'sse remote anonymous',
  ]);
  expect(world.processes(/secret-from/)).toEqual([]);
  expect(() => execFileSync('grep', ['-r', 'secret-from', join(world.dir, 'state')])).toThrow(/Command failed/);

  // Adding and removing the answer tool leaves the config's servers as they are.
  await bridge.followUp({ sessionId, prompt: 'count', schema: { type: 'number' } });
  await bridge.followUp({ sessionId, prompt: 'again' });
  expect(toolResults(world).at(-1).text).toMatch(/^local/);
  await bridge.stop({ sessionId, end: true });
  expect(world.processes(/mcp-server/)).toEqual([]);
});

test('a config must be a small regular file of the right shape, inside the permitted folders', async () => {
  const world = await createWorld();
  const inside = (name, content) => world.write(join(world.dir, 'mcp', name), content);
  const outside = world.write('mcp.json', '{"mcpServers": {}}');
  inside('large.json', `{"mcpServers": {}}${' '.repeat(2 ** 20)}`);
  symlinkSync(outside, join(world.dir, 'mcp/link.json'));
  mkdirSync(join(world.dir, 'mcp/folder'));
  const cases = [
    [outside, /outside/],
    ['link.json', /outside/],
    ['../settings.json', /outside/],
    ['missing.json', /does not exist/],
    ['folder', /is a folder/],
    ['large.json', /limit is 1 MB/],
    [inside('text.json', '{\n"mcpServers": nope}'), /line 2/],
    [inside('blank.json', '{"mcpServers": {"a": {"command": ""}}}'), /no command/],
    [inside('other.json', '{"servers": {}}'), /no "mcpServers"/],
    [config(world, { a: { args: [] } }, 'empty.json'), /"a" that has no command/],
    [config(world, { a: { type: 'sdk', name: 'a' } }, 'sdk.json'), /type "sdk"/],
    [config(world, { a: { url: '${UNSET}' } }, 'unset.json'), /UNSET/],
  ];
  const bridge = await world.embed();
  for (const [mcpConfigPath, message] of cases)
    await expect(bridge.delegate({ prompt: 'hi', mcpConfigPath })).rejects.toThrow(message);
  expect(world.model.requests).toEqual([]);
});

test('a bridge in the config refuses to run turns', async () => {
  const world = await createWorld();
  const mcpConfigPath = config(world, { inner: { command: process.execPath, args: [CLI, 'mcp'] } });
  world.model.script([use('mcp__inner__ask', { prompt: 'recurse' })]);
  await (await world.connect()).delegate({ prompt: 'work', mcpConfigPath });
  expect(toolResults(world)[0].text).toContain('nested_bridge');
  expect(world.model.requests).toHaveLength(2);
});

test('a server that needs a login is named, and after mcp-login it works across restarts', async () => {
  const world = await createWorld({ env: { CLAUDE_BRIDGE_SPARES: '0' } });
  const remote = await serveRemote(world);
  const mcpConfigPath = config(world, { private: { type: 'http', url: `${remote.url}/private` } });
  const bridge = await world.connect();
  expect((await bridge.delegate({ prompt: 'hi', mcpConfigPath })).notices).toEqual([
    expect.stringMatching(/"private" needs a login.*mcp-login/),
  ]);

  const browser = world.write('../browser', `#!${process.execPath}\nfetch(process.argv[2]);`);
  chmodSync(browser, 0o755);
  const login = await world.cli(['mcp-login', 'servers.json'], { env: { BROWSER: browser }, input: null });
  expect(login.code, login.stderr).toBe(0);
  for (let round = 0; round < 2; round++) {
    await world.cli(['service', 'stop']);
    world.model.script([whoami('private')]);
    expect((await bridge.delegate({ prompt: 'hi', mcpConfigPath })).notices).toEqual([]);
    expect(toolResults(world).at(-1).text).toBe('remote Bearer granted');
  }
  expect(remote.logins).toBe(1);
});
