import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { createWorld, ROOT } from './support/index.ts';

const run = promisify(execFile);
const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const textOf = (path) => readFileSync(join(ROOT, path), 'utf8');

test("the library page's examples run, and print what they say", async () => {
  const world = await createWorld();
  mkdirSync(world.path('node_modules'));
  symlinkSync(ROOT, world.path('node_modules/claude-bridge'), 'junction');
  const printed = [];
  for (const [, source] of textOf('docs/library.md').matchAll(/```js\n([^]*?)```/g)) {
    printed.push(
      (await run(process.execPath, [world.write('example.mjs', source)], { cwd: world.repo, env: world.env })).stdout,
    );
  }
  expect(printed).toEqual([
    'echo: Say it in five words. 0.0006\n',
    expect.stringMatching(/^cancelled\ninvalid_file /),
    'echo: Tidy the README.',
    '42 The answer?\n',
  ]);
});

test('the reference is up to date', async () => {
  await expect(run(process.execPath, [join(ROOT, 'scripts/reference.mjs'), '--check'])).resolves.toMatchObject({
    stderr: '',
  });
});

test('every link leads to a page and a heading', () => {
  const anchorsOf = (path) =>
    [...textOf(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replaceAll(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});
