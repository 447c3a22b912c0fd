// Each way in, on a world of its own, as `call(name, input)`.
import { openHttpHost, restCaller, startServe } from '../test/support/http.js';
import { openHost } from '../test/support/mcp.js';
import { camelCased, commandLine } from '../test/support/surfaces.js';

const API_TOKEN = 'made-up-token-for-the-benchmark';

/** The API has no folder and no sessions, so files become text and a follow-up sends the history again. */
async function completions(world) {
  const { url } = await startServe(world, { env: { CLAUDE_BRIDGE_API_TOKEN: API_TOKEN } });
  const histories = [];
  return async (_name, { prompt, files = [], model = 'sonnet', schema, sessionId = histories.push([]) - 1 }) => {
    const messages = histories[sessionId];
    messages.push({
      role: 'user',
      content: [...files.map((name) => world.read(name)), prompt].map((text) => ({ type: 'text', text })),
    });
    const body = JSON.stringify({
      model,
      messages,
      response_format: schema && { type: 'json_schema', json_schema: { name: 'answer', schema } },
    });
    const headers = { authorization: `Bearer ${API_TOKEN}`, 'content-type': 'application/json' };
    const { choices, error } = await (
      await fetch(`${url}/v1/chat/completions`, { method: 'POST', headers, body })
    ).json();
    if (error) return { error };
    messages.push(choices[0].message);
    return { sessionId, status: 'completed', text: choices[0].message.content };
  };
}

export const SURFACES = {
  'MCP stdio': async (world) => (await openHost(world)).call,
  'MCP HTTP': async (world) => (await openHttpHost(world, await startServe(world))).call,
  REST: async (world) => restCaller(await startServe(world)).call,
  CLI:
    (world) =>
    async (name, { prompt, ...input }) =>
      (await world.cli(commandLine(name, input), { input: prompt })).json,
  async Library(world) {
    const bridge = await world.connect();
    return (name, input) => bridge[camelCased(name)](input);
  },
  API: completions,
};
