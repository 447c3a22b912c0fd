import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

/** Runs `claude-bridge serve` in a world, on a free port. */
export async function startServe(world, { args = [], env = {} } = {}) {
  const run = world.start(['serve', '--port', '0', '--json', ...args], { env });
  const line = await Promise.race([
    new Promise((resolve) => createInterface(run.child.stdout).once('line', resolve)),
    run.done.then(({ stdout, stderr }) => stdout || JSON.stringify({ error: stderr })),
  ]);
  const { url, apiTokenFile, tokenFile, error } = JSON.parse(line);
  if (error) throw new Error(`serve did not start: ${JSON.stringify(error)}`);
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
