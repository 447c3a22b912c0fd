import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createWorld, sent } from '../support/index.ts';
import { IMAGES, PDF, png } from '../support/media.ts';

const blocksOf = (request) => request.body.messages[0].content;

test('awkward prompts reach the model as that text, and nothing else happens', async () => {
  const world = await createWorld();
  const outside = world.write('../outside.txt', 'OUTSIDE-CONTENT');
  const bridge = await world.embed();
  const { sessionId } = await bridge.ask({ prompt: '/cost' });
  const prompts = [
    '- fix item',
    '/config model=haiku',
    `@${outside}`,
    '@a.txt',
    '--tools=default',
    '!touch x',
    'word '.repeat(70_400).trim(),
  ];
  for (const prompt of prompts) await bridge.followUp({ sessionId, prompt });
  expect(world.model.requests.map(({ prompt }) => prompt)).toEqual(['/cost', ...prompts]);
  expect(sent(world)).not.toMatch(/OUTSIDE-CONTENT|alpha/);
  expect(world.exists('../.claude/settings.json')).toBe(false);
  expect(world.git('status', '--porcelain')).toBe('');
});

test('images and a PDF arrive as blocks of their own kind', async () => {
  const media = { 'a.png': png(), ...IMAGES, 'no-extension': png(), 'paper.pdf': PDF };
  const world = await createWorld({ files: media });
  await (await world.embed()).ask({ prompt: 'look', files: Object.keys(media) });
  const kinds = blocksOf(world.model.requests[0])
    .filter(({ source }) => source)
    .map(({ type }) => type);
  expect(kinds).toEqual([...Array.from({ length: 6 }, () => 'image'), 'document']);
});

test('50 files, 2 MB of text and a 10 MB image are within the limits', async () => {
  const world = await createWorld();
  const files = Array.from({ length: 50 }, (_, index) =>
    world.write(`part ${index}.txt`, `${'some words '.repeat(3900)}END-${index};`),
  );
  files.push(world.write('large.png', png(1900)));
  expect(await (await world.embed()).ask({ prompt: 'look', files })).toMatchObject({ status: 'completed' });
  expect(sent(world).match(/END-\d+;/g)).toHaveLength(50);
  expect(blocksOf(world.model.requests[0]).filter(({ type }) => type === 'image')).toHaveLength(1);
});

test('text is read as Windows saves it', async () => {
  const text = 'Grüße, 世界';
  const utf16 = Buffer.from(`\uFEFF${text}`, 'utf16le');
  const files = {
    'bom.txt': `\uFEFF${text}`,
    'le.txt': utf16,
    'be.txt': Buffer.from(utf16).swap16(),
    'BMW.txt': `BM ${text}`,
  };
  const world = await createWorld({ files });
  await (await world.embed()).ask({ prompt: 'look', files: Object.keys(files) });
  expect(sent(world).split(text)).toHaveLength(5);
  expect(sent(world)).not.toContain('\uFEFF');
});

test('bad input is refused by name, before anything is spent or stored', async () => {
  const world = await createWorld({ files: { 'a.txt': 'a', '.env': 'KEY=1', 'sub/b.txt': 'b' } });
  world.write('../outside.txt', 'x');
  world.write('../.ssh/id', 'x');
  world.write('../plain/x.txt', 'x');
  symlinkSync(world.path('../outside.txt'), world.path('link.txt'));
  symlinkSync(world.path('.env'), world.path('innocent.txt'));
  execFileSync('mkfifo', [world.path('pipe')]);
  world.write('huge.txt', 'x'.repeat(5 * 2 ** 20));
  world.write('huge.png', Buffer.alloc(21 * 2 ** 20));
  world.write('cut.png', png(20).subarray(0, 200));
  world.write('fake.jpg', 'not an image');
  world.write('latin.txt', Buffer.from('caf\xe9 au lait', 'latin1'));
  const bridge = await world.embed();
  const cases = [
    [{ cwd: world.path('sbu') }, 'invalid_folder', /sbu does not exist/],
    [{ cwd: 'a.txt' }, 'invalid_folder', /a file, not a folder/],
    [{ cwd: '~' }, 'not_permitted', /home folder/],
    [{ cwd: world.base }, 'not_permitted', /contains the home folder/],
    [{ cwd: '~/.ssh' }, 'not_permitted', /credentials/],
    [{ cwd: '/etc' }, 'not_permitted', /system folder/],
    [{ files: ['missing.txt'] }, 'invalid_file', /missing.txt does not exist/],
    [{ files: ['sub'] }, 'invalid_file', /sub is a folder/],
    [{ files: ['pipe'] }, 'invalid_file', /pipe is not a regular file/],
    [{ files: ['huge.txt'] }, 'invalid_file', /huge.txt.*4 MB/],
    [{ files: ['huge.png'] }, 'invalid_file', /huge.png has 21 MB; the limit is 20 MB/],
    [{ files: ['cut.png'] }, 'invalid_file', /cut.png is damaged/],
    [{ files: ['fake.jpg'] }, 'invalid_file', /fake.jpg is damaged/],
    [{ files: ['latin.txt'] }, 'invalid_file', /latin.txt.*encoding/],
    [{ files: ['../outside.txt'] }, 'not_permitted', /outside/],
    [{ files: ['link.txt'] }, 'not_permitted', /link.txt is outside/],
    [{ files: ['innocent.txt'] }, 'not_permitted', /innocent.txt holds credentials/],
    [{ files: Array.from({ length: 201 }, () => 'a.txt') }, 'invalid_input', /files.*200/],
    [{ prompt: ' ' }, 'invalid_input', /prompt/],
    [{ prompt: 'x'.repeat(5 * 2 ** 20) }, 'invalid_input', /4 MB/],
    [{ model: '--tools=default' }, 'invalid_input', /model/],
    [{ effort: 'extreme' }, 'invalid_input', /effort.*xhigh/],
  ];
  for (const [input, code, message] of cases) {
    await expect(bridge.ask({ prompt: 'hi', ...input })).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
      hint: expect.stringMatching(/./),
    });
  }
  await expect(bridge.delegate({ prompt: 'hi', cwd: '~/plain' })).rejects.toThrow(/neither a git work tree/);
  await expect(bridge.followUp({ sessionId: '../../x', prompt: 'hi' })).rejects.toMatchObject({
    code: 'session_not_found',
  });
  expect(world.model.requests).toEqual([]);
  expect(await bridge.listSessions()).toEqual({ sessions: [] });
});

test('ROOTS replaces the folder rules', async () => {
  const world = await createWorld();
  world.write('../.notes/x.txt', 'x');
  const bridge = await world.embed({ settings: { roots: '~/.notes/' } });
  expect(await bridge.delegate({ prompt: 'hi', cwd: '~/.notes' })).toMatchObject({ status: 'completed' });
  await expect(bridge.ask({ prompt: 'hi', cwd: world.repo })).rejects.toThrow(/ROOTS/);
});
