import { PassThrough } from 'node:stream';
import { query } from '@anthropic-ai/claude-agent-sdk/core';

/** A Claude Code that is already started, driven straight through the SDK: the least that a turn can take. */
export async function startedProcess(world, options = {}) {
  const input = new PassThrough({ objectMode: true });
  const session = query({
    prompt: input,
    options: {
      cwd: world.repo,
      env: world.env,
      model: 'sonnet',
      tools: ['Read', 'Grep', 'Glob'],
      permissionMode: 'default',
      settingSources: [],
      verbatimPrompts: true,
      includePartialMessages: true,
      systemPrompt: { type: 'preset', preset: 'claude_code' },
      ...options,
    },
  });
  await session.initializationResult();
  world.defer(() => session.close());
  return {
    close: () => session.close(),
    /** Resolves to the milliseconds that the turn took. */
    async turn(content) {
      const start = performance.now();
      input.write({ type: 'user', parent_tool_use_id: null, message: { role: 'user', content } });
      for (;;) {
        const { value } = await session.next();
        if (value.type !== 'result') continue;
        if (value.is_error) throw new Error(`The floor's turn failed: ${JSON.stringify(value).slice(0, 500)}`);
        return performance.now() - start;
      }
    },
  };
}
