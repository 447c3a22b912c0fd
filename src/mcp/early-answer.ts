import { PassThrough, type Readable, Writable } from 'node:stream';
import { isObject } from '../core/json.ts';
import { VERSION } from '../core/version.ts';
import { INSTRUCTIONS } from './instructions.ts';

/** The revisions that open with `initialize`. A test holds the answer to each equal to the SDK's own. */
export const EARLY_REVISIONS = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];

export interface Streams {
  input: Readable;
  output: Writable;
}

function answerTo(chunk: Buffer): { jsonrpc: string; id: unknown; result: object } | undefined {
  try {
    const { id, method, params } = JSON.parse(chunk.toString('utf8', 0, chunk.indexOf('\n'))) as Record<
      string,
      unknown
    >;
    const { protocolVersion, capabilities, clientInfo } = params as Record<string, unknown>;
    const isPlain = method === 'initialize' && id !== undefined && isObject(capabilities) && isObject(clientInfo);
    if (!isPlain || !EARLY_REVISIONS.includes(protocolVersion as string)) return undefined;
    const serverInfo = { name: 'claude-bridge', version: VERSION };
    return {
      jsonrpc: '2.0',
      id,
      result: { protocolVersion, capabilities: { tools: {} }, serverInfo, instructions: INSTRUCTIONS },
    };
  } catch {
    return undefined;
  }
}

/**
 * Loading the MCP SDK takes four times as long as starting Node, and hosts wait for every server's `initialize`. So an
 * ordinary one is answered here. The SDK then gets the same request, and its own answer is dropped.
 */
export async function answerEarly(stdin: Readable, stdout: Writable): Promise<Streams> {
  const input = stdin.pipe(new PassThrough());
  const first = await new Promise<Buffer | undefined>((resolve) => stdin.once('data', resolve).once('end', resolve));
  const answer = first && answerTo(first);
  if (!answer) return { input, output: stdout };
  stdout.write(`${JSON.stringify(answer)}\n`);
  let wasRepeated = false;
  const output = new Writable({
    decodeStrings: false,
    write(message: string, _encoding, done): void {
      const isRepeat = !wasRepeated && (JSON.parse(message) as { id?: unknown }).id === answer.id;
      wasRepeated ||= isRepeat;
      if (isRepeat) done();
      else stdout.write(message, () => done());
    },
  });
  return { input, output };
}
