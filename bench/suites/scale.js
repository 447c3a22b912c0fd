// Ten times the size must cost no more than ten times the time, and ten times the service's added memory.
import { readFileSync } from 'node:fs';
import { completed, interleave, residentMb } from '../measure.js';

export const columns = ['', 'Usual', 'Ten times', 'Time', 'Added memory'];

const peakMb = (pid) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
const ask = async (bridge, input) => completed(await bridge.ask({ prompt: 'hi', ...input }));

/** Each prepares a world for a size, and returns the work to time. */
const CASES = {
  'Prompt, 250 KB': (_world, bridge, times) => () => ask(bridge, { prompt: 'some words'.repeat(25_000 * times) }),
  'Files, 20 of 10 KB'(world, bridge, times) {
    const files = Array.from({ length: 20 * times }, (_, index) =>
      world.write(`${index}.txt`, 'some words'.repeat(1000)),
    );
    return () => ask(bridge, { files });
  },
  'Answer, 5,000 deltas'(world, bridge, times) {
    world.model.script(() => ({ text: Array.from({ length: 5000 * times }, () => 'twenty more letters ') }));
    return () => ask(bridge);
  },
  'A command changes 500 files; diff and undo'(world, bridge, times) {
    const command = `mkdir made && cd made && seq ${500 * times} | split -l 1 -a 4`;
    world.model.script(({ step }) => (step === 0 ? { tools: [{ name: 'Bash', input: { command } }] } : 'ok'));
    return async () => {
      const { sessionId } = completed(await bridge.delegate({ prompt: 'hi' }));
      if ((await bridge.changes({ sessionId })).changedFiles.length !== 500 * times)
        throw new Error('Files are missing.');
      await bridge.changes({ sessionId, action: 'undo' });
    };
  },
  async 'Replay of 10,000 events'(world, bridge, times) {
    world.model.script([{ text: Array.from({ length: 10_000 * times }, () => '.') }]);
    const { sessionId } = await ask(bridge);
    return async () => {
      for await (const event of bridge.events(sessionId, { untilIdle: true })) void event;
    };
  },
};

export default async function scale(newWorld) {
  const rows = [];
  for (const [title, prepare] of Object.entries(CASES)) {
    const measured = [];
    for (const times of [1, 10]) {
      const world = await newWorld();
      const bridge = await world.connect();
      const { pid } = await world.service();
      const before = residentMb(pid);
      const { work } = await interleave({ work: await prepare(world, bridge, times) }, { rounds: 3 });
      measured.push({ ms: work, mb: peakMb(pid) - before });
      await world.cli(['service', 'stop']);
    }
    const [usual, large] = measured;
    const [time, memory] = [large.ms / usual.ms, large.mb / usual.mb];
    rows.push([
      title,
      ...measured.map(({ ms, mb }) => `${ms.toFixed(0)} ms, ${mb.toFixed(0)} MB`),
      `${time.toFixed(1)}x`,
      `${memory.toFixed(1)}x`,
      time <= 10 && memory <= 10,
    ]);
  }
  return rows;
}
