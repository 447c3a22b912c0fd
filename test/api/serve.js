import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

/** Runs `claude-bridge serve` in a world, on a free port. */
export async function startServe(world, { args = [], env = {} } = {}) {
  const run = world.start(['serve', '--port', '0', '--json', ...args], { env });
  const [line] = await Promise.race([once(createInterface(run.child.stdout), 'line'), run.done.then(() => [''])]);
  if (!line.includes('"url"'))
    throw new Error(`serve did not start: ${JSON.stringify(await run.done.then(() => run.output))}`);
  const { url, apiTokenFile, tokenFile } = JSON.parse(line);
  const key = apiTokenFile ? readFileSync(apiTokenFile, 'utf8').trim() : env.CLAUDE_BRIDGE_API_TOKEN;
  const post = (path, body, { headers, signal } = {}) =>
    fetch(url + path, {
      method: 'POST',
      headers: { authorization: `Bearer ${key}`, ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
      signal,
    });
  return { ...run, url, key, apiTokenFile, tokenFile, post };
}
