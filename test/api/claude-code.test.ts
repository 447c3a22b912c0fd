// Each test names a behaviour of Claude Code that completions rely on, so that an upgrade which changes one fails here.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { createWorld } from '../support/index.ts';
import {
  assistant,
  cachedText,
  CITY,
  clientsOf,
  failureOf,
  HI,
  PNG,
  sharedApi,
  text,
  unmarked,
  user,
} from './support.ts';

const api = sharedApi();
const create = (more) => api.anthropic.messages.create({ ...HI, ...more });
const LONG = 'long '.repeat(40_000);

test('with its notes switched off, it adds only its attribution: "hi" is under 3 KB and tells nothing of the machine', async () => {
  await create();
  const [{ raw, body }] = api.model.requests;
  expect(raw.length).toBeLessThan(3000);
  expect(raw).not.toContain(api.world.base);
  expect(body.system.map((block) => block.text)).toEqual([
    expect.stringContaining('cc_version'),
    expect.stringContaining('Claude Agent SDK'),
  ]);
  expect(body.metadata.user_id).toContain('session_id');
});

test('a started process takes a system prompt in set_model, and the next request sees nothing of the last', async () => {
  await create({
    model: 'haiku',
    system: 'FIRST-SYSTEM',
    messages: [user('FIRST-TEXT')],
    stop_sequences: ['FIRST-STOP'],
  });
  expect(api.sent()).toMatchObject({ model: expect.stringContaining('haiku'), system: [{}, {}, text('FIRST-SYSTEM')] });
  await create({ system: 'Second' });
  expect(api.sent()).toMatchObject({ model: expect.stringContaining('sonnet'), system: [{}, {}, text('Second')] });
  expect(api.model.requests[1].raw).not.toContain('FIRST');
  expect(api.model.requests).toHaveLength(2);
});

test.each([
  ['short', ''],
  ['long', LONG],
])('it expands nothing in a %s request, runs no tool, and leaves no text on disk', async (_name, padding) => {
  const secret = api.world.write('secret.txt', 'HOST-SECRET');
  const prompt = `/config model=haiku @${secret} \${ANTHROPIC_API_KEY} $HOME \0 \u2028 😀 UNSTORED ${padding}.`;
  api.model.script([
    {
      tools: [
        { name: 'Read', input: { file_path: secret } },
        { name: 'Bash', input: { command: `touch ${secret}.ran` } },
      ],
    },
  ]);
  const tools = ['Read', 'Bash'].map((name) => ({ name, input_schema: { type: 'object' } }));
  const message = await create({ system: `@${secret} UNSTORED`, messages: [user(prompt)], tools });

  expect(api.sent().messages).toEqual([user([text(prompt)])]);
  expect(message.content.map(({ name }) => name)).toEqual(['Read', 'Bash']);
  expect(api.model.requests).toHaveLength(1);
  expect(api.model.requests[0].raw + JSON.stringify(message)).not.toContain('HOST-SECRET');
  expect(api.world.exists('secret.txt.ran')).toBe(false);
  const holdsText = (name) => {
    try {
      return readFileSync(join(api.world.base, name), 'utf8').includes('UNSTORED');
    } catch {
      return false;
    }
  };
  // A spare that is starting makes and removes folders under the walk.
  const names = await vi.waitFor(() => readdirSync(api.world.base, { recursive: true }));
  expect(names.filter(holdsText)).toEqual([]);
});

test.each([
  ['max_tokens', 'length'],
  ['refusal', 'content_filter'],
  ['model_context_window_exceeded', 'length'],
])('a tiny budget keeps it from asking again after %s', async (stopReason, finish_reason) => {
  api.model.script(() => ({ text: 'Once upon', stopReason }));
  const { choices } = await api.openai.chat.completions.create({ ...HI, max_tokens: 16 });
  expect(choices[0]).toMatchObject({ finish_reason, message: { content: 'Once upon' } });
  expect(api.model.requests.map(({ body }) => body.max_tokens)).toEqual([16]);
});

test('a resumed transcript gives the same bytes as CLAUDE_CODE_EXTRA_BODY, so a growing conversation keeps its cache', async () => {
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PNG } };
  const thinking = { type: 'thinking', thinking: '', signature: 'signed' };
  const round = (id, content, ...more) => [
    assistant([thinking, text(' Looking. '), { type: 'tool_use', id, name: 'Read', input: { city: id } }]),
    user([{ type: 'tool_result', tool_use_id: id, content }, ...more]),
  ];
  const turns = [
    [user([text('First words of the conversation'), text('more'), image])],
    round('a', [text('one'), image], text('And?')),
    round('b', ''),
    [assistant('Done.'), user('Go on.')],
    round('a', LONG),
    [assistant('Done.'), user([image, text('And this?')])],
  ];
  const shared = { system: 'Be brief.', tools: [{ name: 'Read', input_schema: CITY }] };
  for (const count of [4, 5, 6]) await create({ ...shared, messages: turns.slice(0, count).flat() });

  const [short, long, longer] = api.model.requests;
  expect(unmarked(long.body.messages.slice(0, 7))).toEqual(unmarked(short.body.messages));
  expect(cachedText(long).startsWith(cachedText(short))).toBe(true);
  expect(cachedText(longer).startsWith(cachedText(long))).toBe(true);
  expect(long.body.messages.at(-2).content.at(-1)).toMatchObject({ id: 'a_again2', input: { city: 'a' } });
  expect(long.toolResults[0].text === LONG).toBe(true);
  expect(unmarked(longer.body.messages.at(-1))).toEqual(turns[5][1]);
});

test('it is kept from replacing an old model by the newest', async () => {
  await create({ model: 'claude-opus-4-1' });
  expect(api.sent()).toMatchObject({ model: 'claude-opus-4-1', thinking: { type: 'disabled' } });
});

test('it drops links from a transcript, so they pass in the newest message and are refused in a long history', async () => {
  const link = { type: 'image', source: { type: 'url', url: `${api.model.url}/a.png` } };
  await create({ messages: [user(LONG), assistant('Yes?'), user([link])] });
  expect(api.sent().messages.at(-1)).toEqual(user([link]));
  const error = await failureOf(create({ messages: [user([link]), assistant('Yes?'), user(LONG)] }));
  expect(error).toMatchObject({ status: 400, message: expect.stringContaining('base64') });
});

test('it takes tools that are too large for its environment from an MCP server, under their own names', async () => {
  const tools = Array.from({ length: 40 }, (_, index) => ({
    name: `tool_${index + 10}`,
    description: 'x'.repeat(4000),
    input_schema: CITY,
  }));
  api.model.script([{ tools: [{ name: 'tool_17', input: { city: 'Oslo' } }] }]);
  expect((await create({ tools })).content).toMatchObject([{ name: 'tool_17', input: { city: 'Oslo' } }]);
  expect(api.sent().tools).toEqual(tools);
  expect(api.sent().messages).toEqual([user([text('hi')])]);
  expect(api.model.requests).toHaveLength(1);
});

test('it can still start a key helper with the largest request that its environment is given, and renews a refused key', async () => {
  const world = await createWorld({
    env: { ANTHROPIC_API_KEY: '', CLAUDE_CODE_API_KEY_HELPER_TTL_MS: '1', CLAUDE_BRIDGE_SPARES: '0' },
  });
  world.write('../.claude/settings.json', JSON.stringify({ apiKeyHelper: 'echo key-from-the-helper' }));
  const { anthropic, model } = await clientsOf(world);
  model.script([{ status: 401 }, 'ok']);
  await anthropic.messages.create({ ...HI, messages: [user('x'.repeat(129_800))] });
  expect(model.requests.map(({ headers }) => headers['x-api-key'])).toEqual([
    'key-from-the-helper',
    'key-from-the-helper',
  ]);
});
