import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { attachedTerminal } from '../live/support.ts';
import { costing, createWorld, stall, toolResults, use } from '../support/index.ts';
import { CHROMIUM, launchBrowser, openPage, startDashboard } from './browser.js';
import { storeSession, storeSessions } from './sessions.js';

let browser;
beforeAll(async () => void (browser = CHROMIUM && (await launchBrowser())));
afterAll(() => browser?.close());
beforeEach((context) => context.skip(!CHROMIUM, 'no browser: install chromium, and put it on PATH'));

async function setUp({ prepare, ...options } = {}) {
  const world = await createWorld({ env: { CLAUDE_BRIDGE_SPARES: '0' } });
  prepare?.(world);
  const dashboard = await startDashboard(world);
  const { page, problems } = await openPage(world, browser, dashboard.link, options);
  world.defer(() => expect(problems).toEqual([]));
  return {
    world,
    dashboard,
    page,
    bridge: await world.connect(),
    sees: (text, selector = 'main') => expect.poll(() => page.innerText(selector)).toContain(text),
    click: (name) => page.getByRole('button', { name, exact: true }).click(),
    open: (name) => page.locator('.row', { hasText: name }).click(),
  };
}

const write = (path, content) => use('Write', { file_path: path, content });

test('a session appears live and streams, and is stopped and continued', async () => {
  const { world, page, bridge, sees, click, open } = await setUp();
  await sees('No sessions yet');
  world.model.script([{ text: 'Looking.', ...use('Read', { file_path: 'a.txt' }) }, stall(), 'The **rest**.']);
  const { sessionId } = await bridge.ask({ prompt: 'What is in it?', waitSeconds: 0 });
  await open('What is in it?');
  await sees('Half an answer.');
  await page.locator('.tool summary', { hasText: 'a.txt' }).click();
  await sees('alpha', '.tool');
  await click('Stop');
  await sees('Stopped', '.heading');
  expect((await bridge.check({ sessionId })).status).toBe('cancelled');

  await page.getByLabel('Follow-up').fill('Go on');
  await page.keyboard.press('Shift+Enter');
  await page.keyboard.type('just so');
  await page.keyboard.press('Enter');
  await sees('Done', '.heading');
  expect(world.model.requests.at(-1).prompt).toBe('Go on\njust so');
  expect(await page.locator('.prose').allInnerTexts()).toEqual(['Looking.', 'Half an answer.', 'The rest.']);
  expect(await page.getByLabel('Follow-up').inputValue()).toBe('');
});

test('a person denies, allows and answers, on a narrow screen', async () => {
  const { world, page, bridge, sees, click, open } = await setUp({ viewport: { width: 360, height: 700 } });
  const options = ['Red', 'Blue'].map((label) => ({ label, description: label }));
  const questions = [
    { question: 'Which colours?', header: 'Colours', multiSelect: true, options },
    { question: 'Which name?', header: 'Name', multiSelect: false, options },
  ];
  const long = 'x'.repeat(300);
  world.model.script([write('no.txt', long), write('yes.txt', 'yes'), use('AskUserQuestion', { questions }), 'done']);
  await bridge.delegate({ prompt: 'Write', permissionMode: 'default' });
  await expect.poll(() => page.title()).toBe('(1) claude-bridge');
  await open('Write');
  await sees(`+${long}`, '.request');
  expect(await page.evaluate(() => document.querySelector('.dock').scrollWidth)).toBeLessThanOrEqual(360);
  await page.getByLabel('Reason for denying').fill('Wrong file');
  await page.keyboard.press('Enter');
  await sees('Allow Write on yes.txt?');
  await click('Allow');
  for (const label of ['Red', 'Blue']) await page.getByRole('checkbox', { name: label }).check();
  await page.getByLabel('Your own answer').last().fill('Teal');
  await click('Answer');
  await sees('Done', '.heading');
  expect([world.exists('no.txt'), world.read('yes.txt')]).toEqual([false, 'yes']);
  expect(toolResults(world)[0].text).toContain('Wrong file');
  expect(toolResults(world)[2].text).toMatch(/Red, Blue.*Teal/);
  await page.getByLabel('All sessions').click();
  await expect.poll(() => page.locator('.row').isVisible()).toBe(true);
});

test('a diff is reviewed, applied and undone, a conflict is shown, and a discard is confirmed', async () => {
  const { world, page, bridge, sees, click, open } = await setUp();
  world.model.script([write('né "w".txt', '-- one\ntwo'), 'done', write('other.txt', 'x'), 'done']);
  const first = await bridge.delegate({ prompt: 'First', worktree: true });
  await open('First');
  await page.getByRole('link', { name: 'Changes' }).click();
  await sees('+-- one');
  expect(await page.innerText('.file-path')).toBe('né "w".txt');
  expect(world.exists('né "w".txt')).toBe(false);
  await click('Apply');
  await sees('in your folder');
  expect(world.read('né "w".txt')).toBe('-- one\ntwo');
  await click('Undo');
  await click('Bring them back');
  await sees('in your folder');
  await bridge.changes({ sessionId: first.sessionId, action: 'undo' });
  await click('Undo');
  await sees('out of date', '[role=alert]');
  await sees('are undone');
  expect(world.exists('né "w".txt')).toBe(false);
  world.write('né "w".txt', 'mine');
  await click('Bring them back');
  await sees('Nothing was changed', '[role=alert]');
  expect(world.read('né "w".txt')).toBe('mine');

  const { sessionId } = await bridge.delegate({ prompt: 'Second', worktree: true });
  await open('Second');
  await sees('Second', 'h1');
  await page.getByRole('link', { name: 'Changes' }).click();
  await click('Discard');
  await click('Keep them');
  expect((await bridge.changes({ sessionId })).state).toBe('in_worktree');
  await click('Discard');
  await click('Discard for good');
  await sees('No changes');
});

test('markup from a model or a repository stays text', async () => {
  const markup = '<img src=/x onerror=alert(1)><script>alert(2)</script>';
  const sources = [{ title: markup, url: 'javascript:alert(3)' }];
  const { world, page, bridge, sees, open } = await setUp({
    prepare: (world) => storeSession(world, 1, [{ type: 'agent.reply', text: 'Found', sources }]),
  });
  const reply = `**${markup}** [link](javascript:alert(4)) ![image](/y)\n| ${markup} |`;
  world.model.script([{ text: reply, ...write('<img src=z>.txt', `${markup}\u202Eevil`) }]);
  await bridge.delegate({ prompt: markup, permissionMode: 'default' });
  const elements = () => page.locator('main :is(img, script, .transcript a), .row img').count();
  await open('<img');
  await sees(String.raw`+${markup}\u202eevil`, '.request');
  await sees(`${markup} [link](javascript:alert(4))`, '.prose');
  expect(await elements()).toBe(0);
  await open('Task 1');
  await sees('javascript:alert(3)');
  expect(await elements()).toBe(0);
});

test('spend is summed by day and model', async () => {
  const { world, page, bridge, sees, click } = await setUp();
  await page.getByRole('link', { name: 'Spend' }).click();
  await sees('Nothing spent in 30 days');
  world.model.script([costing(0.25), costing(0.5)]);
  await bridge.followUp({ sessionId: (await bridge.ask({ prompt: 'hi' })).sessionId, prompt: 'again' });
  const earlier = new Date(Date.now() - 40 * 86_400_000).toLocaleDateString('sv');
  world.write(join(world.dir, `state/spend/${earlier}.jsonl`), '{"usd":2.25,"model":"opus","billed":false}\n');
  await click('90 days');
  await expect.poll(() => page.locator('.figures dd').allInnerTexts()).toEqual(['$0.75', '$3.00', '$0.75']);
  expect(await page.innerText('.by-model')).toMatch(/opus\s+75%\s+\$2.25\s+sonnet\S*\s+25%\s+\$0.75/);
  const heights = await page.$$eval('.bar div', (parts) => parts.map((part) => part.offsetHeight).filter(Boolean));
  expect(heights).toEqual([180, 60]);
});

test('of 10,000 sessions only a window is drawn, and scrolling, search and the keyboard reach them all', async () => {
  const calls = Array.from({ length: 1000 }, (_, number) => ({
    type: 'agent.delta',
    fresh: true,
    text: `Step ${number}.`,
  }));
  const { page, sees, click } = await setUp({
    prepare(world) {
      storeSessions(world, 10_000);
      storeSession(world, 7777, calls);
    },
  });
  await sees('10,000', '.segments');
  for (const [key, name] of [
    ['j', 'Task 0'],
    ['j', 'Task 1'],
    ['k', 'Task 0'],
  ]) {
    await page.keyboard.press(key);
    await sees(name, '.heading');
  }
  await page.locator('.rows').evaluate((rows) => rows.scrollTo({ top: rows.scrollHeight }));
  await sees('Task 9999', '.rows');
  expect(await page.locator('.row').count()).toBeLessThan(200);

  await page.keyboard.press('/');
  await page.keyboard.type('7777 TASK');
  await expect.poll(() => page.locator('.row-name').allInnerTexts()).toEqual(['Task 7777']);
  await page.keyboard.press('Enter');
  await sees('Step 999.');
  expect(await page.innerText('main')).not.toContain('Step 500.');
  await page.getByRole('button', { name: 'Show earlier' }).click();
  await sees('Step 500.');
  await click('Needs you 0');
  await sees('No session matches', '.rows');
  await page.keyboard.press('?');
  await sees('Next and previous session', 'dialog');
});

test('the token leaves the address bar and is no cookie, and the page says when it has none or no server', async () => {
  const { world, dashboard, page, bridge, sees } = await setUp();
  await sees('No sessions yet');
  expect(page.url()).toBe(`${dashboard.origin}/#/`);
  expect(await page.context().cookies()).toEqual([]);

  const stranger = (await openPage(world, browser, dashboard.origin)).page;
  await stranger.getByText('This page needs its link').waitFor();
  await stranger.goto(dashboard.link);
  await stranger.getByText('No sessions yet').waitFor();

  await world.cli(['service', 'stop']);
  await bridge.ask({ prompt: 'After a restart' });
  await sees('After a restart', 'nav');
  dashboard.child.kill('SIGINT');
  await sees('The dashboard has stopped.', '.banner');
});

test('an attached terminal is shown before its first turn, and takes a follow-up and an approval', async () => {
  const { world } = await attachedTerminal();
  const { page, problems } = await openPage(world, browser, (await startDashboard(world)).link);
  await page.locator('.row').click();
  await page.getByText('No turns yet').waitFor();
  expect(await page.locator('.tabs a').allInnerTexts()).toEqual(['Transcript']);
  world.model.script([write(world.path('new.txt'), 'new'), 'done']);
  await page.getByLabel('Follow-up').fill('Write it');
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Allow', exact: true }).click();
  await page.locator('.outcome').waitFor();
  expect([world.read('new.txt'), problems]).toEqual(['new', []]);
});
