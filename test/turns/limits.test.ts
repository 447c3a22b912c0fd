import { spawnSync } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, createWorld, ROOT, stall } from '../support/index.ts';

/** Linux counts buffers against this limit too, which a heap limit would not. */
const capped = (args, options) =>
  spawnSync(
    '/bin/sh',
    ['-c', `ulimit -d ${900 * 1024} && exec "$@"`, 'sh', process.execPath, '--max-old-space-size=128', ...args],
    { encoding: 'utf8', ...options },
  );

const onLinux = test.skipIf(process.platform !== 'linux');

onLinux('each stated limit is refused by name under a memory cap, however far it is passed', async () => {
  const world = await createWorld();
  const sparse = (name, bytes) => truncateSync(world.write(name, ''), bytes);
  for (const name of ['huge.txt', 'huge.png', 'huge.pdf', join(world.dir, 'mcp/huge.json')]) sparse(name, 2 ** 36);
  for (let index = 0; index < 200; index++) truncateSync(world.write(`${index}.pdf`, '%PDF-1.4\n%%EOF'), 19 * 2 ** 20);
  const program = `
    import { createBridge } from 'claude-bridge';
    const bridge = await createBridge({ cwd: ${JSON.stringify(world.repo)} });
    const many = (count, item) => Array.from({ length: count }, (_, index) => item(index));
    for (const [method, input] of [
      ...['txt', 'png', 'pdf'].map((ending) => ['ask', { files: ['huge.' + ending] }]),
      ['ask', { files: many(200, (index) => index + '.pdf') }],
      ['ask', { files: many(100_000, () => 'a.txt') }],
      ['ask', { prompt: 'x'.repeat(40_000_000) }],
      ['askJson', { schema: JSON.stringify({ title: 'x'.repeat(10_000_000) }) }],
      ['askJson', { schema: '{"not":'.repeat(50_000) + '{}' + '}'.repeat(50_000) }],
      ['delegate', { mcpConfigPath: 'huge.json' }],
    ]) await bridge[method]({ prompt: 'hi', ...input }).catch((error) => console.log(error.code, error.message));
    await bridge.close();`;
  const { stdout, stderr } = capped(['--input-type=module', '-e', program], { cwd: ROOT, env: world.env });
  const expected = [
    /txt.*limit is 20 MB/,
    /png.*limit is 20 MB/,
    /pdf.*limit is 20 MB/,
    /more than 60 MB/,
    /files.*200/,
    /more than 4 MB/,
    /limit is 500000/,
    /invalid_schema.*nested/,
    /limit is 1 MB/,
  ];
  expect([stderr, ...stdout.trim().split('\n')]).toEqual([
    '',
    ...expected.map((pattern) => expect.stringMatching(pattern)),
  ]);

  const endless = spawnSync(
    '/bin/sh',
    ['-c', 'yes | "$@"', 'sh', process.execPath, '--max-old-space-size=128', CLI, 'ask'],
    { encoding: 'utf8', env: world.env },
  );
  expect(endless).toMatchObject({ status: 2, stderr: expect.stringContaining('4 MB') });
  expect(capped([CLI, 'ask-json', 'hi', 'huge.txt'], { cwd: world.repo, env: world.env })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/huge.txt.*limit/),
  });
  expect(world.model.requests).toEqual([]);
});

test('a full queue refuses the next turn, and stores nothing of it', async () => {
  const world = await createWorld();
  world.model.script(() => stall());
  const bridge = await world.embed({ settings: { maxConcurrent: 1 } });
  for (let turn = 0; turn <= 200; turn++) await bridge.ask({ prompt: 'hi', waitSeconds: 0 });
  await expect(bridge.ask({ prompt: 'hi' })).rejects.toMatchObject({ code: 'queue_full' });
  expect((await bridge.listSessions({ limit: 999 })).sessions).toHaveLength(201);
});
