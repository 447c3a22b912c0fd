import type { Command } from 'commander';
import type { Environment } from '../../core/settings.ts';

export function addDashboardCommands(program: Command, env: Environment): void {
  program
    .command('dashboard')
    .description('Watch, approve and review all sessions in your browser')
    .option('--port <number>', 'Listen on this port of 127.0.0.1, and not on any free one')
    .option('--no-browser', 'Print the link, and do not open it')
    .action(async (options: object) => (await import('../dashboard.ts')).dashboard(env, options));
}
