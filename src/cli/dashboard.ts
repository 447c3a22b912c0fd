import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { deferred } from '../core/async.ts';
import type { Environment } from '../core/settings.ts';
import { dashboardApp } from '../http/dashboard/app.ts';
import { openBrowser } from '../http/dashboard/open-browser.ts';
import { listen, parsePort } from '../http/listen.ts';
import { ServiceConnection } from '../service/connection.ts';
import { loadSettings } from '../settings/load.ts';
import { print, remark } from './output.ts';

export async function dashboard(
  env: Environment,
  { port = '0', browser = true }: { port?: string; browser?: boolean },
): Promise<void> {
  // A bad setting is better reported here than on an empty page.
  loadSettings(env);
  // New at each start and never a cookie, which a browser would send to every other port of this machine too.
  const token = randomBytes(24).toString('hex');
  const connection = new ServiceConnection({ env, cwd: process.cwd(), role: 'person', transient: true });
  const server = await listen(dashboardApp(connection, token), { port: parsePort(port) });
  const stopped = deferred();
  // Not `once`: the lock library that starts the service kills the process when it finds no other listener.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stopped.resolve());
  let doorway: string | undefined;
  try {
    await connection.open();
    const link = new URL(`/#token=${token}`, server.url);
    if (browser) doorway = openBrowser(link, env);
    remark(doorway ? 'Opening the dashboard. If no page appears, open this link:' : 'Open this link:');
    print(link.href);
    remark('Whoever has the link can approve as you. Ctrl-C stops the dashboard, and the turns sent from it.');
    await stopped.promise;
  } finally {
    if (doorway) rmSync(doorway, { force: true });
    await server.close();
    await connection.close();
  }
}
