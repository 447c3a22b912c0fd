import { openHost } from './mcp.js';

const hyphenated = (name) => name.replaceAll('_', '-').replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
export const camelCased = (name) => name.replaceAll(/_(.)/g, (_, letter) => letter.toUpperCase());
const POSITIONAL = ['sessionId', 'requestId', 'prompt', 'query'];

export function commandLine(name, input) {
  const word = (value) => (typeof value === 'object' ? JSON.stringify(value) : String(value));
  const options = Object.entries(input)
    .filter(([key]) => !POSITIONAL.includes(key))
    .flatMap(([key, value]) => [`--${hyphenated(key)}`, ...(value === true ? [] : [value].flat().map(word))]);
  return [hyphenated(name), ...POSITIONAL.filter((key) => key in input).map((key) => input[key]), ...options, '--json'];
}

const fromLibrary = (bridge) => ({
  call: (name, input = {}, options) =>
    bridge[camelCased(name)](input, options).catch(({ code, message, hint }) => ({ error: { code, message, hint } })),
});

/** Each way in, as `call(name, input, {signal})`. A refusal comes back as `{error}`. */
export const SURFACES = {
  async MCP(world) {
    const host = await openHost(world, { era: 'modern', env: { CLAUDE_BRIDGE_CALLER_APPROVES: '1' } });
    return { call: (...args) => host.call(...args).catch((error) => ({ rejected: error })) };
  },
  CLI: (world) => ({
    async call(name, input = {}, { signal } = {}) {
      const { child, done } = world.start(commandLine(name, input));
      signal?.addEventListener('abort', () => child.kill('SIGINT'));
      return (await done).json;
    },
  }),
  'connect()': async (world) => fromLibrary(await world.connect()),
  'createBridge()': async (world) => fromLibrary(await world.embed()),
};
