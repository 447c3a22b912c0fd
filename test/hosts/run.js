// Each real host, after `install`, calls `ask`, then `follow_up` with the id that its model was shown, then reads a
// long answer page by page. Started by scripts/check-hosts.mjs.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { openWorld } from '../support/world.js';
import { geminiModel, messagesModel, responsesModel } from './models.js';

const [folder, ...chosen] = process.argv.slice(2);
const PROMPT = 'Get a second opinion from Claude.';
const FIRST = 'The answer is forty-two.';
// Hosts count bytes or tokens, so plain text is the easy case.
const LONG = Array.from({ length: 900 }, (_, line) => `<${line}> ${(line < 450 ? 'say "so" ' : '漢字仮名').repeat(9)}`);

const HOSTS = {
  codex: {
    program: '@openai/codex/bin/codex.js',
    startModel: responsesModel,
    prepare(world, url) {
      const provider = `[model_providers.scripted]\nname = "scripted"\nbase_url = "${url}/v1"\nwire_api = "responses"\n`;
      world.write('../.codex/config.toml', `# Mine.\nmodel = "scripted"\nmodel_provider = "scripted"\n\n${provider}`);
      const approval = 'mcp_servers.claude-bridge.tools.follow_up.approval_mode="approve"';
      return { args: ['exec', '--strict-config', '-c', approval, PROMPT] };
    },
  },
  gemini: {
    program: '@google/gemini-cli/bundle/gemini.js',
    startModel: geminiModel,
    prepare(world, url) {
      const settings = {
        security: { auth: { selectedType: 'gemini-api-key' } },
        privacy: { usageStatisticsEnabled: false },
      };
      world.write('../.gemini/settings.json', `// Mine.\n${JSON.stringify(settings, undefined, 2)}\n`);
      const allowed = ['ask', 'follow_up', 'check'].map((tool) => `mcp_claude-bridge_${tool}`);
      world.write('../.gemini/trustedFolders.json', JSON.stringify({ [world.repo]: 'TRUST_FOLDER' }));
      return {
        args: ['--model', 'gemini-2.5-flash', '--allowed-tools', allowed.join(), '-p', PROMPT],
        env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'made-up' },
      };
    },
  },
  'claude-code': {
    program: '@anthropic-ai/claude-code/cli-wrapper.cjs',
    startModel: messagesModel,
    prepare: (world, url) => ({
      // The host's own model is in its environment, so the bridge's goes into the entry.
      install: ['--env', `ANTHROPIC_BASE_URL=${world.model.url}`],
      args: ['--print', PROMPT, '--allowedTools', 'mcp__claude-bridge'],
      env: { ANTHROPIC_BASE_URL: url },
    }),
  },
};

/** The host's model knows only what the host shows it. */
function nextStep(shown) {
  if (shown.length === 0) return { tool: 'ask', input: { prompt: 'What is the answer?' } };
  const sessionId = /sessionId\W+([\w-]+)/.exec(shown[0])?.[1];
  if (shown.length === 1 && sessionId) return { tool: 'follow_up', input: { sessionId, prompt: 'Explain at length.' } };
  const cursor = /cursor\W+(\w+:\d+)/i.exec(shown.at(-1))?.[1];
  return cursor ? { tool: 'check', input: { sessionId, cursor } } : { text: `Done with ${sessionId}.` };
}

async function check(name, { program, startModel, prepare }) {
  const world = await openWorld();
  let shown = [];
  const model = await startModel((results) => nextStep((shown = results)));
  world.defer(() => model.close());
  try {
    world.model.script([FIRST, LONG.join('\n')]);
    const { install = [], args, env } = prepare(world, model.url);
    // A variable that is passed on by name, and is not set, must arrive empty.
    const installed = await world.cli(['install', name, '--env', 'CLAUDE_BRIDGE_EFFORT', ...install]);
    assert.equal(installed.code, 0, installed.stderr);

    const options = { cwd: world.repo, env: { ...world.env, ...env }, timeout: 240_000, maxBuffer: 2 ** 26 };
    const running = promisify(execFile)(process.execPath, [join(folder, 'node_modules', program), ...args], options);
    running.child.stdin.end();
    const { stdout } = await running;

    assert.ok(shown[0]?.includes(FIRST), `ask gave: ${shown[0]}`);
    const { sessions } = (await world.cli(['list-sessions', '--json'])).json;
    assert.equal(sessions.length, 1);
    assert.equal(sessions[0].turns, 2, `follow_up gave: ${shown[1]}`);
    assert.ok(stdout.includes(`Done with ${sessions[0].sessionId}.`), stdout);
    const [asked, followed] = world.model.requests;
    assert.equal(asked.prompt, 'What is the answer?');
    assert.equal(followed.prompt, 'Explain at length.');
    assert.ok(followed.raw.includes(FIRST), 'The follow-up lost the conversation.');
    assert.equal(asked.headers['x-api-key'], world.env.ANTHROPIC_API_KEY);
    assert.equal(asked.headers.authorization, undefined, 'A variable that is not set reached the bridge.');
    const missing = LONG.filter((_, line) => !shown.some((result) => result.includes(`<${line}> `)));
    assert.equal(missing.length, 0, `The host cut ${missing.length} lines, from ${missing[0]}`);

    const manifest = join(folder, 'node_modules', ...program.split('/').slice(0, 2), 'package.json');
    const { version } = JSON.parse(readFileSync(manifest, 'utf8'));
    console.log(`ok    ${name} ${version}: ask, follow_up, and a long answer in ${shown.length - 1} whole pages`);
  } catch (error) {
    process.exitCode = 1;
    console.log(`FAIL  ${name}: ${error.message.slice(0, 3000)}`);
  } finally {
    await world.close();
  }
}

for (const name of chosen.length > 0 ? chosen : Object.keys(HOSTS)) {
  assert.ok(HOSTS[name], `Name one of ${Object.keys(HOSTS).join(', ')}.`);
  await check(name, HOSTS[name]);
}
