import { expect, test } from 'vitest';
import { attachedTerminal, prompts, stateOf } from './support.ts';
import { ESC } from './terminal.js';

test('a message after one that was stopped behind a dialog waits for that dialog too', async () => {
  const { world, terminal, sessionId, bridge, send } = await attachedTerminal();
  const activity = async () => (await bridge.check({ sessionId })).activity;
  await terminal.type('/help');
  await expect.poll(() => stateOf(world, terminal).waitingFor).toBe('dialog open');
  await send('withdrawn', { background: true });
  await expect.poll(activity).toContain('dialog open');
  await bridge.stop({ sessionId });

  // Longer than a terminal has to acknowledge a message.
  expect(await send('patient', { waitSeconds: 18 })).toMatchObject({
    status: 'running',
    activity: expect.stringContaining('dialog open'),
  });
  terminal.press(ESC);
  expect(await bridge.check({ sessionId, waitSeconds: 30 })).toMatchObject({ text: 'echo: patient' });
  expect(prompts(world).filter((prompt) => prompt === 'patient')).toHaveLength(1);
});
