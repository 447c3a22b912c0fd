import { setTimeout as sleep } from 'node:timers/promises';
import { openClaude } from '../../test/live/terminal.js';
import { completed, interleave, ROUNDS, within } from '../measure.js';

const TURNS = { rounds: ROUNDS * 3, pauseMs: 300 };

/** Only the cells that change are drawn, so each reply is one character that the screen has never held. */
const replyTo = (prompt) =>
  prompt.startsWith('typed') ? String.fromCodePoint(0x4e00 + Number(prompt.slice(6))) : 'ok';

const slowly = ({ prompt }) => ({ text: replyTo(prompt), delayMs: 500 });

/** From Enter to the reply on the screen. */
async function typedTurn(terminal, round) {
  const text = `typed ${round}`;
  await terminal.draft(text);
  await sleep(100);
  const start = performance.now();
  terminal.press('\r');
  await terminal.sees(replyTo(text));
  return performance.now() - start;
}

/** From the start of the process to its prompt. */
async function startUp(world) {
  const start = performance.now();
  const terminal = await openClaude(world);
  const ms = performance.now() - start;
  await sleep(1000);
  await terminal.quit();
  return ms;
}

export default async function live(newWorld) {
  const [world, plain] = [await newWorld(), await newWorld()];
  for (const { model } of [world, plain]) model.script(({ prompt }) => replyTo(prompt));
  const terminal = await openClaude(world);
  const { sessionId } = (await world.cli(['attach', '--json'])).json;
  const bridge = await world.connect();
  const routes = (offset) => ({
    typed: (round) => typedTurn(terminal, offset + round),
    sent: async (round) => void completed(await bridge.followUp({ sessionId, prompt: `sent ${round}` })),
  });
  const reply = await interleave(routes(0), TURNS);
  world.model.script(slowly);
  const slowReply = await interleave(routes(1000), { pauseMs: TURNS.pauseMs });
  world.model.script(({ prompt }) => replyTo(prompt));
  await terminal.quit();

  const started = await interleave({ plain: () => startUp(plain), installed: () => startUp(world) });
  const [without, unattached] = [await openClaude(plain), await openClaude(world)];
  const typing = (offset) => ({
    plain: (round) => typedTurn(without, offset + round),
    installed: (round) => typedTurn(unattached, offset + round),
  });
  const turn = await interleave(typing(0), TURNS);
  for (const { model } of [world, plain]) model.script(slowly);
  const slowTurn = await interleave(typing(1000), { pauseMs: TURNS.pauseMs });
  return [
    within('`follow_up` to a live session', reply.sent, reply.typed, 'typing it there', 1.2),
    within('The same, with a model that takes 0.5 s', slowReply.sent, slowReply.typed, 'typing it there', 1.2),
    within('Start-up of an unattached session', started.installed, started.plain, 'no plugin', 1.05),
    within('A turn of an unattached session', turn.installed, turn.plain, 'no plugin', 1.05),
    within('The same, with a model that takes 0.5 s', slowTurn.installed, slowTurn.plain, 'no plugin', 1.05),
  ];
}
