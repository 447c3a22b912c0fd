import type { Command } from 'commander';
import type { Environment } from '../../core/settings.ts';

export function addSetupCommands(_program: Command, _env: Environment): void {}
