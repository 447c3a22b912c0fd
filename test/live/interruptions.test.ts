import { expect, test } from 'vitest';
import { heldReply, sent, use } from '../support/index.ts';
import { attachedTerminal, logOf, prompts, stateOf } from './support.ts';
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

test('a terminal that leaves its conversation while no service runs is reported as ended', async () => {
  const { world, terminal, sessionId, send } = await attachedTerminal();
  await world.cli(['service', 'stop']);
  const before = stateOf(world, terminal).sessionId;
  await terminal.type('/branch');
  await expect.poll(() => stateOf(world, terminal).sessionId).not.toBe(before);
  await expect(send('too late')).rejects.toThrow('resumed another conversation');
  expect(logOf(world, sessionId).at(-1)).toMatchObject({ type: 'session.ended' });

  const again = (await world.cli(['attach', '--json'])).json.sessionId;
  expect(again).not.toBe(sessionId);
  expect((await world.cli(['follow-up', again, 'hello', '--json'])).json).toMatchObject({
    text: 'echo: hello',
    notices: [],
  });
  expect(sent(world)).not.toContain('too late');
});

test('an attach that fails leaves an earlier attachment of that terminal as it is', async () => {
  const { world, terminal, send } = await attachedTerminal();
  process.kill(terminal.pid, 'SIGSTOP');
  await world.cli(['service', 'stop']);
  expect((await world.cli(['attach'])).stderr).toContain('did not answer');
  process.kill(terminal.pid, 'SIGCONT');
  expect(await send('thawed')).toMatchObject({ text: 'echo: thawed' });
});

test("the caller is told when its subagent's result goes into the person's turn", async () => {
  const { world, terminal, sessionId, bridge, send } = await attachedTerminal();
  const [subagent, theirs] = [heldReply(), heldReply()];
  world.model.script(({ prompt, step }) => {
    if (prompt === 'sub task') return subagent.give();
    if (prompt === 'delegate') return step === 0 ? use('Agent', { description: 'Sub', prompt: 'sub task' }) : 'begun';
    // Their turn goes on until the result has come.
    if (sent(world).includes('sub answer')) return 'a private answer';
    return step === 0 ? theirs.give() : use('Read', { file_path: world.path('a.txt') });
  });
  const answer = send('delegate');
  await expect.poll(async () => (await bridge.check({ sessionId })).activity).toContain('background subagent');
  await terminal.type('my own work');
  await theirs.asked;
  subagent.release('sub answer');
  theirs.release(use('Read', { file_path: world.path('a.txt') }));
  expect(await answer).toMatchObject({ text: 'begun', notices: [expect.stringContaining("person's own turn")] });
  await terminal.sees('a private answer');
  expect(JSON.stringify(logOf(world, sessionId))).not.toMatch(/private answer|a\.txt/);
});
