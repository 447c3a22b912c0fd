import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { startListener } from '../support/http.js';

export const CHROMIUM = process.env.PATH.split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

export const launchBrowser = () =>
  chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', '--disable-quic'] });

export async function startDashboard(world, { args = ['--no-browser'], env } = {}) {
  const running = await startListener(world, ['dashboard', ...args], { env });
  const { origin, hash } = new URL(running.line);
  return { ...running, link: running.line, origin, token: hash.replace('#token=', '') };
}

/** A page in a profile of its own. `problems` collects its uncaught errors and what the CSP blocked. */
export async function openPage(world, browser, link, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, locale: 'en-US', ...options });
  world.defer(() => context.close());
  const page = await context.newPage();
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()));
  await page.goto(link);
  return { page, problems };
}
