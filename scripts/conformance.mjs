// Runs the MCP project's conformance scenarios against `claude-bridge serve`, in a throwaway home.
// Usage: node scripts/conformance.mjs [NODE]. The scenarios need Node 22; NODE is one to run them with.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { npm } from './npm.mjs';

const PACKAGE = '@modelcontextprotocol/conformance';
const VERSION = '0.1.16';
/** The others need tools made for the test, or resources, prompts, logging or completions, which the bridge has not. */
const SCENARIOS = [
  'server-initialize',
  'ping',
  'tools-list',
  'dns-rebinding-protection',
  'server-sse-multiple-streams',
];

const [node = process.execPath] = process.argv.slice(2);
const nodeVersion = execFileSync(node, ['--print', 'process.versions.node'], { encoding: 'utf8' }).trim();
if (Number.parseInt(nodeVersion) < 22) {
  console.error(`The scenarios need Node 22 or later, and this is ${nodeVersion}.`);
  console.error('Name a newer one: npm run check:conformance -- /path/to/node');
  process.exit(2);
}

await import('./build.mjs');
const { startServe } = await import('../test/support/http.js');
const { openWorld } = await import('../test/support/world.js');

/** The scenarios cannot send a token. This adds it, and passes on the rest as it is, Host and Origin too. */
async function relayWithToken(world, { url, headers }) {
  const relay = createServer((incoming, outgoing) => {
    const options = { method: incoming.method, headers: { ...incoming.headers, ...headers } };
    const upstream = request(`${url}/mcp`, options, (answer) => {
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(outgoing);
    });
    incoming.pipe(upstream).on('error', () => outgoing.destroy());
    outgoing.on('close', () => upstream.destroy());
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => relay.close().closeAllConnections());
  return `http://127.0.0.1:${relay.address().port}/mcp`;
}

const world = await openWorld();
try {
  const tools = join(world.base, 'tools');
  npm(world.base, 'install', '--prefix', tools, '--ignore-scripts', `${PACKAGE}@${VERSION}`);
  const url = await relayWithToken(world, await startServe(world));
  const failed = [];
  for (const scenario of SCENARIOS) {
    const args = [
      join(tools, 'node_modules', PACKAGE, 'dist/index.js'),
      'server',
      '--url',
      url,
      '--scenario',
      scenario,
    ];
    const [code] = await once(spawn(node, args, { cwd: tools, env: world.env, stdio: 'inherit' }), 'exit');
    if (code !== 0) failed.push(scenario);
  }
  console.log(failed.length > 0 ? `\nFailed: ${failed.join(', ')}.` : `\nAll ${SCENARIOS.length} scenarios passed.`);
  process.exitCode = failed.length > 0 ? 1 : 0;
} finally {
  await world.close();
}
