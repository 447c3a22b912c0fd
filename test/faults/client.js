// One client of the fault run, in a process of its own so that it can be killed. It runs the calls that it is sent.
import { connect } from 'claude-bridge';

const bridge = await connect();

async function listen(sessionId, after) {
  for await (const event of bridge.events(sessionId, { after, untilIdle: true })) process.send({ event });
}

process.on('message', async ({ method, input, cancelAfterMs }) => {
  const signal = cancelAfterMs === undefined ? undefined : AbortSignal.timeout(cancelAfterMs);
  const onUpdate = ({ sessionId, turn, after }) => {
    if (after === undefined) return;
    process.send({ accepted: { sessionId, turn } });
    listen(sessionId, after).catch(() => {});
  };
  try {
    process.send({ result: await bridge[method](input, { signal, onUpdate }) });
  } catch (error) {
    process.send({ refused: error.name === 'TimeoutError' ? 'cancelled' : (error.code ?? error.message) });
  }
});
process.on('disconnect', () => process.exit());
process.send({ ready: true });
