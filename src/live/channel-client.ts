import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Invitation, Routes } from '../../plugin/hooks/protocol.js';
import { readText } from '../system/files.ts';

/** Nothing once the session is detached. */
export function readInvitation(path: string): Invitation | undefined {
  const content = readText(path);
  return content === undefined ? undefined : (JSON.parse(content) as Invitation);
}

/** A terminal's call to the service, from Node. */
export function callService<Path extends keyof Routes>(
  { socketPath, key, link }: Invitation & { link?: string },
  path: Path,
  body: Routes[Path]['request'],
  signal?: AbortSignal,
): Promise<Routes[Path]['answer']> {
  return new Promise((resolve, reject) => {
    request({ socketPath, path: `/${path}`, method: 'POST', signal }, (response) => {
      text(response)
        .then((answer) =>
          response.statusCode === 200 ? resolve(JSON.parse(answer) as never) : reject(new Error(answer)),
        )
        .catch(reject);
    })
      .on('error', reject)
      .end(JSON.stringify({ ...body, key, link }));
  });
}
