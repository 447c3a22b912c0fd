import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openHost } from '../../test/support/mcp.js';
import { CLI } from '../../test/support/world.js';
import { claudeBinary, claudePrint, completed, faster, interleave, runToEnd, within } from '../measure.js';

/** A world with `count` copies of one real session. */
async function withSessions(world, count) {
  const { sessionId } = completed(await (await world.embed()).ask({ prompt: 'hi' }));
  const state = join(world.dir, 'state');
  const log = readFileSync(join(state, 'sessions', sessionId, 'log.jsonl'), 'utf8');
  const row = readFileSync(join(state, 'index.jsonl'), 'utf8').trim().split('\n').at(-1);
  for (let copy = 1; copy < count; copy++) {
    const id = copy.toString(16).padStart(16, '0');
    mkdirSync(join(state, 'sessions', id));
    writeFileSync(join(state, 'sessions', id, 'log.jsonl'), log.replaceAll(sessionId, id));
    appendFileSync(join(state, 'index.jsonl'), `${row.replace(sessionId, id)}\n`);
  }
  return world;
}

/** From no service to the first answer, so that nothing is cached. */
const afterRestart = (world, use) => async () => {
  await world.cli(['service', 'stop']);
  const start = performance.now();
  const bridge = await world.connect();
  const own = await use(bridge);
  return typeof own === 'number' ? own : performance.now() - start;
};

export default async function service(newWorld) {
  const world = await newWorld();
  const binary = await claudeBinary(world);
  const shell = await interleave({
    baseline: () => claudePrint(world, binary),
    ask: () => runToEnd(process.execPath, [CLI, 'ask', 'hi'], { cwd: world.repo, env: world.env }),
  });

  const bridge = await world.connect();
  const short = completed(await bridge.ask({ prompt: 'hi' })).sessionId;
  const handOff = await interleave({
    check: () => bridge.check({ sessionId: short }),
    background: () => bridge.delegate({ prompt: 'hi', background: true }),
  });
  const host = await openHost(world);
  const handOffInHost = await interleave({
    check: () => host.call('check', { sessionId: short }),
    background: () => host.call('delegate', { prompt: 'hi', background: true }),
  });
  const cli = (...args) => runToEnd(process.execPath, [CLI, ...args], { cwd: world.repo, env: world.env });
  const handOffInShell = await interleave({
    check: () => cli('check', short),
    background: () => cli('delegate', 'hi', '--background'),
  });

  world.model.script([
    { text: Array.from({ length: 100_000 }, () => '.'), tools: [{ name: 'Glob', input: { pattern: '*' } }] },
    'ok',
  ]);
  const long = completed(await bridge.ask({ prompt: 'hi' })).sessionId;
  const firstCheck = (sessionId) =>
    afterRestart(world, async (fresh) => {
      await fresh.listSessions();
      const start = performance.now();
      await fresh.check({ sessionId });
      return performance.now() - start;
    });
  const checks = await interleave({ short: firstCheck(short), long: firstCheck(long) }, { pauseMs: 0 });

  const [few, many] = [await withSessions(await newWorld(), 100), await withSessions(await newWorld(), 10_000)];
  const list = (library) => library.listSessions();
  const starts = await interleave({ few: afterRestart(few, list), many: afterRestart(many, list) }, { pauseMs: 0 });
  const [ofFew, ofMany] = [await few.connect(), await many.connect()];
  const lists = await interleave({ few: () => list(ofFew), many: () => list(ofMany) }, { pauseMs: 5, rounds: 51 });

  return [
    faster('`claude-bridge ask`, warm', shell.ask, shell.baseline, '`claude -p`', 1),
    within('Background `delegate` returns its id, library', handOff.background, handOff.check, '`check`', 2),
    within('Background `delegate` returns its id, MCP', handOffInHost.background, handOffInHost.check, '`check`', 2),
    within('Background `delegate` returns its id, CLI', handOffInShell.background, handOffInShell.check, '`check`', 2),
    within('Start-up and first list, 10,000 sessions', starts.many, starts.few, '100 sessions', 2),
    within('`list_sessions`, 10,000 sessions', lists.many, lists.few, '100 sessions', 2),
    within('First `check`, 100,000 events', checks.long, checks.short, 'a short session', 2),
  ];
}
