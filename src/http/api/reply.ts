import { after, deferred } from '../../core/async.ts';
import type { CompletionUpdate } from '../../core/completion.ts';
import type { Connection } from '../../operations/protocol.ts';
import type { Decoded, Dialect } from './dialect.ts';
import { type Failure, failureOf } from './failure.ts';

export const IGNORED_HEADER = 'x-claude-bridge-ignored';
const KEEP_ALIVE_SECONDS = 10;
const MOST_IGNORED = 40;

function ignoredHeader(names: string[]): Record<string, string> {
  // The names are the client's, and may hold anything.
  const shown = [...new Set(names)].slice(0, MOST_IGNORED).map((name) => name.slice(0, 60).replaceAll(/[^\w.-]/g, '_'));
  return shown.length > 0 ? { [IGNORED_HEADER]: shown.join(', ') } : {};
}

/** Answers one request. A stream's status waits for the model's first event, so that an early failure has its own. */
export function reply(
  connection: Connection,
  dialect: Dialect,
  { request, ignored: alwaysIgnored, encoder }: Decoded,
  signal: AbortSignal,
  errorResponse: (failure: Failure) => Response,
): Promise<Response> {
  const response = deferred<Response>();
  const ignored = [...alwaysIgnored];
  const bytes = new TextEncoder();
  let stream: ReadableStreamDefaultController<Uint8Array> | undefined;
  let isGone = false;
  let askedWait: number | undefined;
  const keepAlive = request.stream ? after(KEEP_ALIVE_SECONDS, () => write(dialect.keepAlive)) : undefined;

  function write(text: string): void {
    if (isGone || !text) return;
    if (!stream) {
      const body = new ReadableStream<Uint8Array>({
        start: (controller) => void (stream = controller),
        cancel: () => void (isGone = true),
      });
      const headers = { 'content-type': 'text/event-stream', 'cache-control': 'no-cache', 'x-accel-buffering': 'no' };
      response.resolve(new Response(body, { headers: { ...headers, ...ignoredHeader(ignored) } }));
    }
    stream?.enqueue(bytes.encode(text));
    keepAlive?.refresh();
  }

  function onUpdate(update: CompletionUpdate): void {
    if (update.type === 'retry_after') askedWait = update.seconds;
    else if (update.type === 'accepted')
      ignored.push(...update.ignored.map((name) => (name === 'thinking' ? dialect.thinkingParameter : name)));
    else if (request.stream) write(encoder.event(update));
  }

  async function run(): Promise<void> {
    try {
      const completion = await connection.request('complete', request, { signal, onUpdate });
      if (request.stream) write(encoder.finish(completion));
      else response.resolve(Response.json(encoder.whole(completion), { headers: ignoredHeader(ignored) }));
    } catch (error) {
      const failure = failureOf(error, askedWait);
      if (stream) write(encoder.fail(failure));
      else response.resolve(errorResponse(failure));
    } finally {
      clearTimeout(keepAlive);
      if (!isGone) stream?.close();
    }
  }

  run().catch(response.reject);
  return response.promise;
}
