// Uses one installed copy of the package. Started by scripts/check-package.mjs.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { openClaude } from '../live/terminal.js';
import { openWorld, ROOT } from '../support/world.js';

const [way, modules, bin] = process.argv.slice(2);
const installed = join(modules, 'claude-bridge');
const isWindows = process.platform === 'win32';

async function run(world, program, args, options) {
  const running = promisify(execFile)(program, args, { cwd: world.repo, env: world.env, timeout: 120_000, ...options });
  running.child.stdin.end();
  return (await running).stdout;
}

/** The command that npm linked, which on Windows is a batch file. */
function cli(world, ...args) {
  const command = join(bin, 'claude-bridge');
  return run(world, isWindows ? `"${command}.cmd"` : command, args, { shell: isWindows });
}

const CHECKS = {
  async 'has the licences of what it bundles, and no source or test'() {
    const notices = readFileSync(join(installed, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
    for (const name of ['@modelcontextprotocol/server', 'commander', 'hono', 'preact', 'zod'])
      assert.match(notices, new RegExp(`^${name} \\d`, 'm'), `There is no notice for ${name}.`);
    assert.doesNotMatch(notices, /claude-agent-sdk/, 'The Agent SDK may not be bundled.');
    assert.deepEqual(
      readdirSync(installed).filter((name) => ['src', 'test', 'bench', 'scripts'].includes(name)),
      [],
    );
    assert.ok(existsSync(join(installed, 'dist/dashboard/index.html')));
  },

  async 'runs the demo'(world) {
    assert.match(await cli(world, 'demo'), /^\+.*a \+ b/m);
  },

  async 'serves MCP from the entry that install writes'(world) {
    await cli(world, 'install', 'cursor');
    const entry = JSON.parse(world.read('../.cursor/mcp.json')).mcpServers['claude-bridge'];
    assert.equal(entry.args[0], join(installed, 'dist/cli.js'));
    const client = new Client({ name: 'check', version: '1' });
    await client.connect(new StdioClientTransport({ ...entry, env: { ...world.env, ...entry.env }, cwd: world.repo }));
    world.defer(() => client.close());
    const call = async (name, input) => (await client.callTool({ name, arguments: input })).structuredContent;
    assert.ok((await call('ping', {})).claudeCode.path.startsWith(modules));
    world.model.script([{ tools: [{ name: 'StructuredOutput', input: { n: 1 } }] }]);
    const schema = { type: 'object', properties: { n: { type: 'integer' } } };
    assert.deepEqual((await call('ask_json', { prompt: 'Hi', schema })).json, { n: 1 });
  },

  async 'attaches to a terminal through its plugin'(world) {
    const terminal = await openClaude(world);
    const { sessionId } = JSON.parse(await cli(world, 'attach', '--json'));
    assert.match(await cli(world, 'follow-up', sessionId, 'Hello'), /echo: Hello/);
    await terminal.sees('echo: Hello');
  },

  async 'has types that resolve, and a library that runs'(world) {
    const project = dirname(modules);
    copyFileSync(join(import.meta.dirname, 'consumer.ts'), join(project, 'consumer.mts'));
    const typeRoots = [join(ROOT, 'node_modules/@types')];
    const compilerOptions = { strict: true, module: 'nodenext', target: 'esnext', types: ['node'], typeRoots };
    writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['consumer.mts'] }));
    await run(world, process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc'), '-p', project]);
    assert.equal(
      await run(world, process.execPath, [join(project, 'consumer.mjs')]),
      'From the library. string true\n',
    );
  },
};

for (const [name, check] of Object.entries(CHECKS)) {
  const world = await openWorld();
  try {
    await check(world);
    console.log(`ok    ${way}: ${name}`);
  } catch (error) {
    process.exitCode = 1;
    console.log(`FAIL  ${way}: ${name}\n${error.message}\n${error.stdout ?? ''}`);
  } finally {
    await world.close();
  }
}
