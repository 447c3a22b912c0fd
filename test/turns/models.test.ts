import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { costing, createWorld, sent, stall, use } from '../support/index.ts';

const last = (world) => world.model.requests.at(-1);
const families = (world) => [
  ...new Set(world.model.requests.map(({ body }) => /opus|sonnet|haiku/.exec(body.model)[0])),
];
const glob = use('Glob', { pattern: '*' });

test("the model and effort reach the request, and a follow-up's choice lasts for its own turn", async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  const { sessionId } = await bridge.delegate({ prompt: 'hi' });
  await bridge.followUp({ sessionId, prompt: 'hi', model: 'sonnet', effort: 'max' });
  await bridge.followUp({ sessionId, prompt: 'hi' });
  expect(world.model.requests.map(({ body }) => [body.model.split('-')[1], body.output_config.effort])).toEqual([
    ['opus', 'high'],
    ['sonnet', 'max'],
    ['opus', 'high'],
  ]);
});

test.each([
  [429, /out of quota/],
  [529, /overloaded/],
])('a %i falls back one step, says so, and the next turn tries the first model again', async (status, notice) => {
  const world = await createWorld();
  const bridge = await world.embed();
  world.model.script(({ body }) => (body.model.includes('opus') ? { status } : 'From the fallback.'));
  const result = await bridge.ask({ prompt: 'THE-QUESTION', model: 'opus' });
  expect(result).toMatchObject({
    status: 'completed',
    text: 'From the fallback.',
    model: expect.stringContaining('sonnet'),
    notices: [expect.stringMatching(notice)],
  });
  expect(last(world).raw.split('THE-QUESTION')).toHaveLength(2);
  world.model.script([]);
  expect((await bridge.followUp({ sessionId: result.sessionId, prompt: 'again' })).model).toContain('opus');
});

test('under the lock a caller cannot pick a model, and there is no fallback', async () => {
  const world = await createWorld();
  world.model.script(() => ({ status: 429 }));
  const result = await (
    await world.embed({ settings: { model: 'Opus', lockModel: true } })
  ).ask({ prompt: 'hi', model: 'haiku' });
  expect(result).toMatchObject({ error: { code: 'rate_limited' }, notices: [expect.stringContaining('locked')] });
  expect(families(world)).toEqual(['opus']);
});

test.each([
  ['a refused key', { status: 401 }, 'auth_failed', /ANTHROPIC_API_KEY/, 2],
  ['a rate limit', { status: 429 }, 'rate_limited', /reset/, 2],
  ['a long Retry-After', { status: 429, headers: { 'retry-after': '45' } }, 'rate_limited', /reset/, 1],
  [
    'no credit',
    { status: 400, text: 'Your credit balance is too low to access the Anthropic API.' },
    'billing',
    /credit/,
    1,
  ],
  ['an unknown model', { status: 404 }, 'model_not_found', /alias/, 2],
  [
    'a prompt that is too long',
    { status: 400, text: 'prompt is too long: 2000000 tokens > 1000000 maximum' },
    'prompt_too_long',
    /less/,
    2,
  ],
  ['an overload', { status: 529 }, 'overloaded', /moment/, 3],
  ['a cut stream', { text: 'Part', fault: 'cut' }, 'upstream_error', /network/, 4],
  ['a refusal', { text: 'No', stopReason: 'refusal' }, 'refused', /Rephrase/, 2],
])('%s has its own code and hint, after few tries', async (_name, reply, code, hint, mostTries) => {
  const world = await createWorld();
  world.model.script(() => reply);
  const result = await (await world.embed({ settings: { fallbackModel: 'none' } })).ask({ prompt: 'hi' });
  expect(result).toMatchObject({ status: 'failed', error: { code, hint: expect.stringMatching(hint) } });
  expect(world.model.requests.length).toBeLessThanOrEqual(mostTries);
});

test('a budget bounds the response, and stops the tool of the response that spent it', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  world.model.script([
    costing(0.03, glob),
    costing(0.03, use('Write', { file_path: world.path('b.txt'), content: 'b' })),
  ]);
  const result = await bridge.delegate({ prompt: 'hi', model: 'sonnet', maxBudgetUsd: 0.05 });
  expect(result).toMatchObject({ status: 'failed', error: { code: 'budget_exceeded' }, costUsd: 0.06 });
  expect(world.model.requests.map(({ body }) => body.max_tokens)).toEqual([5000, 5000]);
  expect(world.exists('b.txt')).toBe(false);
  expect(await bridge.followUp({ sessionId: result.sessionId, prompt: 'go on' })).toMatchObject({
    status: 'completed',
  });
  expect(last(world).body.max_tokens).toBeGreaterThan(100_000);
});

test('an answer that was paid for is returned, over budget or not', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  world.model.script([costing(0.3, { text: 'Paid for.' }), costing(0.3, use('StructuredOutput', { value: 1 }))]);
  expect(await bridge.ask({ prompt: 'hi', maxBudgetUsd: 0.01 })).toMatchObject({
    status: 'completed',
    text: 'Paid for.',
    notices: [expect.stringContaining('over')],
  });
  expect(await bridge.askJson({ prompt: 'hi', schema: { type: 'number' }, maxBudgetUsd: 0.01 })).toMatchObject({
    status: 'completed',
    json: 1,
  });
});

test('an answer that the bound cut short is kept, and is not continued at length', async () => {
  const world = await createWorld();
  world.model.script([
    costing(0.01, { text: 'The start.', stopReason: 'max_tokens' }),
    { text: 'More.', delayMs: 30_000 },
  ]);
  const result = await (await world.embed()).ask({ prompt: 'hi', maxBudgetUsd: 0.01 });
  expect(result).toMatchObject({ error: { code: 'budget_exceeded' }, text: 'The start.' });
});

test('maxTurns caps the replies, and a caller cannot raise the ceiling', async () => {
  const world = await createWorld();
  world.model.script(() => glob);
  const bridge = await world.embed({ settings: { maxTurns: 3 } });
  expect((await bridge.delegate({ prompt: 'hi', maxTurns: 2 })).error.code).toBe('max_turns');
  expect(world.model.requests).toHaveLength(2);
  await bridge.delegate({ prompt: 'hi', maxTurns: 50 });
  expect(world.model.requests).toHaveLength(5);
});

test('the daily budget spans clients, and no client can raise it', async () => {
  const world = await createWorld();
  world.settings({ DAILY_BUDGET_USD: 0.05 });
  world.model.script(() => costing(0.03));
  await (await world.embed()).ask({ prompt: 'one' });
  const other = await world.connect({ settings: { dailyBudgetUsd: 1000, spares: 0 } });
  await other.ask({ prompt: 'two' });
  await expect(other.ask({ prompt: 'three' })).rejects.toMatchObject({
    code: 'budget_exceeded',
    message: expect.stringContaining('$0.06'),
  });
  expect(world.model.requests).toHaveLength(2);
});

test('with both a login and an API key, the login is used and ping says so', async () => {
  const world = await createWorld({
    env: { CLAUDE_BRIDGE_USE_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up-login-token' },
  });
  const bridge = await world.embed();
  await bridge.ask({ prompt: 'hi' });
  expect(last(world).headers.authorization).toBe('Bearer made-up-login-token');
  expect(last(world).headers['x-api-key']).toBeUndefined();
  expect(await bridge.ping()).toMatchObject({
    login: { method: 'subscription', loggedIn: true, billed: false },
    settings: { maxBudgetUsd: null },
    notices: [expect.stringContaining('ANTHROPIC_API_KEY is set but not used')],
  });
});

test("a gateway gets its own token or nothing, and never the person's login", async () => {
  const world = await createWorld({
    env: { CLAUDE_BRIDGE_USE_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up-login-token' },
  });
  const keyed = await world.embed({ env: { ANTHROPIC_BASE_URL: 'https://gateway.invalid' } });
  await expect(keyed.ask({ prompt: 'hi' })).rejects.toMatchObject({
    message: expect.stringContaining('gateway.invalid'),
    hint: expect.stringContaining('USE_API_KEY=1'),
  });
  world.write('../.claude/settings.json', JSON.stringify({ env: { ANTHROPIC_BASE_URL: world.model.url } }));
  await (await world.embed({ env: { ANTHROPIC_BASE_URL: '', ANTHROPIC_AUTH_TOKEN: 'its-own' } })).ask({ prompt: 'hi' });
  expect(last(world).headers.authorization).toBe('Bearer its-own');
});

test("a typo in Claude Code's settings refuses turns, and still lets one be stopped", async () => {
  const world = await createWorld();
  world.model.script([stall()]);
  const bridge = await world.embed();
  const { sessionId } = await bridge.delegate({ prompt: 'work', background: true });
  world.write('../.claude/settings.json', '{"env": {');
  await expect(bridge.ask({ prompt: 'hi' })).rejects.toThrow(/settings.json cannot be read/);
  expect((await bridge.stop({ sessionId })).status).toBe('cancelled');
});

test('a task outlasts an outage in its midst, and gives up soon on one at its start', async () => {
  const world = await createWorld();
  const bridge = await world.embed();
  const down = { status: 500 };
  world.model.script([glob, down, down, down, 'Done.']);
  expect(await bridge.delegate({ prompt: 'work' })).toMatchObject({ status: 'completed', text: 'Done.' });
  world.model.script(() => down);
  expect((await bridge.delegate({ prompt: 'work' })).error).toMatchObject({ code: 'upstream_error' });
  expect(world.model.requests).toHaveLength(8);
});

test('without a login, the error and ping say how to get one', async () => {
  const world = await createWorld({ env: { CLAUDE_BRIDGE_USE_API_KEY: '0' } });
  const bridge = await world.embed();
  expect((await bridge.ask({ prompt: 'hi' })).error).toMatchObject({
    code: 'auth_failed',
    hint: expect.stringContaining('claude auth login'),
  });
  expect((await bridge.ping()).login.loggedIn).toBe(false);
  expect(world.model.requests).toEqual([]);
});

test("a profile's own env and apiKeyHelper keep working, and its hooks stay off", async () => {
  const world = await createWorld();
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: `touch ${world.path('hooked')}` }] }] };
  world.write(
    '../work/settings.json',
    JSON.stringify({ apiKeyHelper: 'echo key-from-the-helper', env: { ANTHROPIC_BASE_URL: world.model.url }, hooks }),
  );
  const bridge = await world.embed({
    env: { CLAUDE_CONFIG_DIR: '~/work', CLAUDE_BRIDGE_USE_API_KEY: '', ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' },
  });
  await bridge.ask({ prompt: 'hi' });
  expect(last(world).headers['x-api-key']).toBe('key-from-the-helper');
  expect((await bridge.ping()).login).toMatchObject({ method: 'api_key_helper', configDir: world.path('../work') });
  expect(world.exists('../work/projects')).toBe(true);
  expect(world.exists('hooked')).toBe(false);
});

test.each([
  [
    'bedrock',
    { CLAUDE_CODE_SKIP_BEDROCK_AUTH: '1', AWS_REGION: 'eu-west-1' },
    /^\/model\/eu\.anthropic\.claude-sonnet/,
  ],
  [
    'vertex',
    { CLAUDE_CODE_SKIP_VERTEX_AUTH: '1', CLOUD_ML_REGION: 'europe-west1', ANTHROPIC_VERTEX_PROJECT_ID: 'made-up' },
    /projects\/made-up\/locations\/europe-west1/,
  ],
])("%s's variables reach Claude Code, which calls that provider", async (provider, variables, path) => {
  const world = await createWorld();
  const paths = [];
  const server = createServer((request, response) => paths.push(request.url) && response.writeHead(400).end('{}'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => server.close().closeAllConnections());
  const name = provider.toUpperCase();
  const bridge = await world.embed({
    env: {
      ...variables,
      [`CLAUDE_CODE_USE_${name}`]: '1',
      [`ANTHROPIC_${name}_BASE_URL`]: `http://127.0.0.1:${server.address().port}`,
    },
  });
  expect((await bridge.ping()).login).toMatchObject({ method: provider, billed: true });
  await bridge.ask({ prompt: 'hi' });
  expect(paths).toContainEqual(expect.stringMatching(path));
  expect(sent(world)).toBe('');
});

test('a binary that is missing or too old is refused by name and version', async () => {
  const world = await createWorld();
  const old = world.write('../claude', '#!/bin/sh\necho "2.1.139 (Claude Code)"\n');
  chmodSync(old, 0o755);
  await expect((await world.embed({ settings: { claudePath: old } })).ask({ prompt: 'hi' })).rejects.toThrow(
    `${old} is Claude Code 2.1.139`,
  );
  await expect((await world.embed({ settings: { claudePath: '~/nope' } })).ask({ prompt: 'hi' })).rejects.toMatchObject(
    { code: 'claude_unavailable' },
  );
});

test('the version that the bridge reports is that of the binary that it runs', async () => {
  const world = await createWorld();
  const { claudeCode } = await (await world.embed()).ping();
  expect(execFileSync(claudeCode.path, ['--version'], { env: world.env, encoding: 'utf8' })).toContain(
    claudeCode.version,
  );
});
