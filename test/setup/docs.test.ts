import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse as parseToml } from '@decimalturn/toml-patch';
import { describe, expect, test } from 'vitest';
import { ERROR_CODES } from '../../src/core/errors.ts';
import { SETTING_NAMES } from '../../src/core/settings.ts';
import { CLI, createWorld, openHost, ROOT, toolResults, use } from '../support/index.ts';

const pageOf = (name) => readFileSync(join(ROOT, 'docs', name), 'utf8');

/** A world with the files that a recipe says to save, and a way to run its other examples. */
async function openRecipe(title, env) {
  const world = await createWorld({ files: { 'src/users.js': 'export const users = [];\n' }, env });
  const section = pageOf('recipes.md')
    .split(/^## /m)
    .find((text) => text.startsWith(title))
    .replaceAll('/path/to/project', world.repo)
    .replaceAll('/path/to', import.meta.dirname);
  const blocks = [...section.matchAll(/^```(\w+) ?(.*)\n([^]*?)^```/gm)];
  for (const [, , file, text] of blocks) if (file) world.write(file.replace('~', world.home), text);
  const examples = (language) => blocks.filter(([, kind, file]) => kind === language && !file).map((block) => block[3]);
  const script = [`claude-bridge() { "${process.execPath}" "${CLI}" "$@" <&0; }`, ...examples('sh')].join('\n');
  return {
    world,
    calls: examples('json').map((text) => (host, id) => {
      const { name, arguments: input } = JSON.parse(text.replace('"ID"', `"${id}"`));
      return host.call(name, input);
    }),
    shell: () =>
      promisify(execFile)('bash', ['-ec', `exec </dev/null\n${script}`], { cwd: world.repo, env: world.env }),
  };
}

describe.skipIf(process.platform === 'win32')('the recipe', () => {
  test('for a second opinion', async () => {
    const { world, calls } = await openRecipe('A second opinion');
    const host = await openHost(world, { cwd: world.home });
    world.model.script(['It would grow for ever.', 'Better.']);
    const first = await calls[0](host);
    const second = await calls[1](host, first.sessionId);
    expect(second).toMatchObject({ status: 'completed', text: 'Better.' });
    expect(second.sessionId).not.toBe(first.sessionId);
    expect(world.model.requests[1].raw).toMatch(/export const users[^]*grow for ever/);
  });

  test('for a code review', async () => {
    const { world, shell } = await openRecipe('Code review');
    world.write('src/users.js', 'export const users = null;\n');
    const review = { findings: [{ file: 'src/users.js', line: 1, severity: 'high', problem: 'It is null.' }] };
    world.model.script([use('StructuredOutput', review)]);
    await shell();
    expect(JSON.parse(world.read('review.json'))).toEqual(review);
    expect(world.model.requests[0].prompt).toContain('+export const users = null;');
  });

  test('for Opus alone', async () => {
    const { world, shell } = await openRecipe('Opus-only');
    await shell();
    const { env } = parseToml(world.read('../.codex/config.toml')).mcp_servers['claude-bridge'];
    const host = await openHost(world, { env });
    expect(host.tools.map(({ name }) => name)).toEqual(['ask', 'follow_up', 'check', 'stop']);
    expect(host.tools[0].inputSchema.properties).not.toHaveProperty('model');
    expect(await host.call('ask', { prompt: 'Why?' })).toMatchObject({ model: expect.stringContaining('opus') });
  });

  test('for parallel work', async () => {
    const { world, calls } = await openRecipe('Parallel');
    const [tests, docs, check, diff, apply] = calls;
    const host = await openHost(world);
    // Neither task gets its reply until both have asked.
    const waiting = [];
    world.model.script(async ({ prompt, step }) => {
      if (step > 0) return 'Done.';
      await new Promise((go) => waiting.push(go) === 2 && waiting.forEach((each) => each()));
      return use('Write', { file_path: prompt.includes('tests') ? 'tests.js' : 'docs.md', content: 'new\n' });
    });
    for (const { sessionId } of [await tests(host), await docs(host)]) {
      expect(await check(host, sessionId)).toMatchObject({ status: 'completed' });
      expect(await diff(host, sessionId)).toMatchObject({
        state: 'in_worktree',
        text: expect.stringContaining('+new'),
      });
      await apply(host, sessionId);
    }
    expect([world.read('tests.js'), world.read('docs.md')]).toEqual(['new\n', 'new\n']);
  });

  test('for an MCP config', async () => {
    const { world, shell } = await openRecipe('Passing an MCP config', { TRACKER_TOKEN: 'made-up' });
    world.model.script([use('mcp__tracker__ticket', {}), 'It asks for a cache.']);
    expect((await shell()).stdout).toContain('It asks for a cache.');
    expect(toolResults(world)[0].text).toContain('Ticket 42: add a cache.');
  });
});

test('the settings, tools and error codes that the pages name exist', async () => {
  const here = pageOf('other-bridges.md').replaceAll(/^\|[^|]*\|/gm, '');
  const troubles = pageOf('troubleshooting.md');
  const settings = [
    ...here.matchAll(/`(?!ANTHROPIC|CLAUDE_BRIDGE_`)([A-Z_]{5,})[`=]/g),
    ...(troubles + pageOf('hosts.md')).matchAll(/CLAUDE_BRIDGE_(\w+)/g),
  ];
  expect(settings.length).toBeGreaterThan(15);
  expect(SETTING_NAMES).toEqual(expect.arrayContaining(settings.map((match) => match[1])));

  const { tools } = await openHost(await createWorld());
  const known = tools.flatMap(({ name, inputSchema }) => [name, ...Object.keys(inputSchema.properties)]);
  const named = [...here.matchAll(/`([a-z]\w+)`/g)].map((match) => match[1]);
  expect([...known, 'running']).toEqual(expect.arrayContaining(named));

  const codes = [...troubles.matchAll(/^\| `([a-z_]+)` +\|/gm)].map((match) => match[1]);
  expect(codes.length).toBeGreaterThan(5);
  expect(Object.keys(ERROR_CODES)).toEqual(expect.arrayContaining(codes));
});
