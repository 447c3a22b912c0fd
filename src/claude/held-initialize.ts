import { Transform, type Writable } from 'node:stream';
import type { JsonSchema } from '../core/schema-loosening.ts';

/**
 * Claude Code takes an answer schema only in the first request on its input, `initialize`, which the SDK writes at
 * once. Holding that line back lets a process start before its schema is known, and keeps a large schema out of argv.
 */
export function holdInitialize(stdin: Writable, schema: Promise<JsonSchema>): Writable {
  let isFirst = true;
  const gate = new Transform({
    transform(chunk: Buffer, _encoding, done): void {
      if (!isFirst) return done(null, chunk);
      isFirst = false;
      const message = JSON.parse(chunk.toString()) as { request: object };
      void schema.then((jsonSchema) =>
        done(null, `${JSON.stringify({ ...message, request: { ...message.request, jsonSchema } })}\n`),
      );
    },
  });
  gate.pipe(stdin);
  return gate;
}
