import type { Command } from 'commander';
import type { Environment } from '../../core/settings.ts';
import type { ServeOptions } from '../serve.ts';

export function addServeCommands(program: Command, env: Environment): void {
  program
    .command('serve')
    .description('Serve an OpenAI- and Anthropic-compatible API, MCP and REST over HTTP')
    .option('--host <address>', 'The address to listen on', '127.0.0.1')
    .option('--port <number>', 'The port, or 0 for any free one', '8787')
    .option('--json', 'Print the addresses as a line of JSON')
    .action(async (options: ServeOptions) => (await import('../serve.ts')).serve(env, options));
}
