import type { Rule } from './rules.ts';
import type { Starter, ToolSet } from './tools.ts';

/** From the least that Claude may do to the most. */
export const PERMISSION_MODES = ['plan', 'default', 'acceptEdits', 'bypassPermissions'] as const;
export type PermissionMode = (typeof PERMISSION_MODES)[number];

/** What a session may do. It is fixed at the start and can only shrink afterwards. */
export interface Grant {
  tool: Starter;
  mode: PermissionMode;
  tools: ToolSet;
  /** Where present, a call must match one of these as well. */
  only?: Rule[];
  denied: Rule[];
  mcpConfigPath?: string;
  worktree?: boolean;
  maxTurns?: number;
}
