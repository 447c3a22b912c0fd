import { setTimeout as sleep } from 'node:timers/promises';
import { evaluate } from '../../scripts/evaluate.mjs';
import { openHost } from '../../test/support/mcp.js';
import { claudeBinary, claudePrint, completed, faster, interleave, runToEnd, within } from '../measure.js';

const TOOLS =
  'Read,Grep,Glob,WebSearch,WebFetch,Edit,Write,NotebookEdit,Bash,Agent,TaskStop,TaskCreate,TaskUpdate,TaskList';
const SANDBOX = JSON.stringify({ sandbox: { enabled: true, failIfUnavailable: true, autoAllowBashIfSandboxed: true } });

async function snapshotCosts(world) {
  for (let file = 0; file < 20_000; file++) world.write(`src/${file % 400}/${file}.txt`, `${file}\n`.repeat(200));
  // Git reads again any file that is as new as its index.
  await sleep(1100);
  world.git('add', '--all');
  world.git('-c', 'gc.auto=0', 'commit', '--quiet', '--message', 'Many files');
  const [{ Snapshots }, { Git }] = await Promise.all(
    ['workspace/snapshots', 'workspace/git'].map((name) => evaluate(`src/${name}.ts`)),
  );
  const open = () => Snapshots.open(new Git(world.repo, world.env), world.repo, world.path('../shadow'));
  const start = performance.now();
  await (await open()).skip();
  const first = performance.now() - start;
  const times = await interleave(
    {
      status: () => runToEnd('git', ['status', '--porcelain'], { cwd: world.repo, env: world.env }),
      async pair(round) {
        const snapshots = await open();
        await snapshots.skip();
        world.write(`src/${round}/${round}.txt`, 'changed');
        let found = 0;
        for await (const difference of snapshots.differences()) found += Number('after' in difference);
        if (found !== 1) throw new Error('The snapshot missed the change.');
      },
    },
    { pauseMs: 100 },
  );
  return { first, ...times };
}

export default async function delegate(newWorld) {
  const world = await newWorld();
  const binary = await claudeBinary(world);
  const host = await openHost(world);
  let files = 0;
  world.model.script(({ prompt, step }) => {
    if (step > 0) return 'done';
    const write = { name: 'Write', input: { file_path: world.path(`${++files}.txt`), content: 'x' } };
    return { tools: [prompt === 'command' ? { name: 'Bash', input: { command: `echo x > ${files}.txt` } } : write] };
  });
  const baseline = (prompt) => () =>
    claudePrint(world, binary, {
      prompt,
      tools: TOOLS,
      model: 'opus',
      more: ['--permission-mode', 'acceptEdits', '--settings', SANDBOX],
    });
  const task = (prompt) => async () => {
    if (completed(await host.call('delegate', { prompt })).changedFiles.length !== 1)
      throw new Error('The task changed no file.');
  };
  const times = await interleave({
    editBaseline: baseline('edit'),
    edit: task('edit'),
    commandBaseline: baseline('command'),
    command: task('command'),
  });
  const snapshots = await snapshotCosts(await newWorld());
  return [
    faster('`delegate`, one edit', times.edit, times.editBaseline, '`claude -p`', 2),
    faster('`delegate`, one sandboxed command', times.command, times.commandBaseline, '`claude -p`', 2),
    within('Both snapshots around a command, 20,000 files', snapshots.pair, snapshots.status, '`git status`', 3),
    within("A folder's very first snapshot, 20,000 files", snapshots.first, snapshots.status, '`git status`'),
  ];
}
