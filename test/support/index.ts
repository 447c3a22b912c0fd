import { expect, onTestFinished, test, TestRunner } from 'vitest';
import { hasSandbox, openWorld } from './world.js';

export { openHost } from './mcp.js';
export { CLI, hasSandbox, ROOT } from './world.js';

/** A world that is taken down when the test ends. */
export async function createWorld(options) {
  const { context } = TestRunner.getCurrentTest();
  const world = await openWorld(options);
  onTestFinished(() => world.close());
  if (process.platform !== 'linux') world.processes = () => context.skip('listing processes needs /proc');
  return world;
}

/** A test that needs the OS sandbox, and says so where there is none. */
export function sandboxTest(name, body) {
  test(name, async (context) => {
    context.skip(!hasSandbox, 'no sandbox: install bubblewrap and socat');
    await body(context);
  });
}

/** A reply that calls one tool. */
export const use = (name, input) => ({ tools: [{ name, input }] });
export const bash = (command, more = {}) => use('Bash', { command, ...more });

/** Text, and then a stream that never ends. */
export const stall = (text = 'Half an answer.') => ({ text, fault: 'stall' });

/** A reply that costs `usd` on Sonnet, at $10 for a million output tokens. */
export const costing = (usd, reply = { text: 'ok' }) => ({
  ...reply,
  usage: { input_tokens: 0, output_tokens: Math.round(usd * 100_000) },
});

/** What each tool call returned to the model, in order. */
export const toolResults = (world) => world.model.requests.flatMap((request) => request.toolResults);

/** All that was ever sent to the model. */
export const sent = (world) => world.model.requests.map(({ raw }) => raw).join('\n');

/** A reply that the test releases when it is ready. `asked` resolves once the model has the request. */
export function heldReply() {
  const held = {};
  const reply = new Promise((resolve) => (held.release = resolve));
  held.asked = new Promise((resolve) => {
    held.give = () => {
      resolve();
      return reply;
    };
  });
  return held;
}

export async function untilText(bridge, sessionId, text) {
  await expect.poll(async () => (await bridge.check({ sessionId })).text).toContain(text);
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}
