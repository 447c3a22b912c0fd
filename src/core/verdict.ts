// What happens to one tool call of a running session.
import type { Grant } from './grant.ts';
import { NETWORK_ACCESS, type Rule, rulesCover } from './rules.ts';
import {
  ANSWER_TOOL,
  EDIT_TOOLS,
  hostOf,
  pathOf,
  SHELL_TOOLS,
  textArgument,
  type ToolCall,
  WEB_TOOLS,
} from './tools.ts';

export type Verdict = { action: 'allow' } | { action: 'ask' | 'deny'; reason: string };

export interface Circumstances {
  grant: Grant;
  cwd: string;
  sandboxed: boolean;
  autoApprove: readonly Rule[];
  /** The scopes that a person allowed for the session. */
  allowed: readonly string[];
}

// Snapshots hold the files that git does not ignore. These commands destroy something else.
const GIT = String.raw`\bgit\b(?:\s+(?:-[cC]\s+\S+|--?[\w-]+(?:=\S+)?))*\s+`;
const REST = String.raw`[^;&|\n]{0,400}`;
const BEYOND_UNDO = new RegExp(
  [
    String.raw`${GIT}(?:clean|prune|filter-branch|filter-repo)(?![\w-])`,
    String.raw`${GIT}(?:branch|tag)\b${REST}\s(?:-[a-zA-Z]*[dDfMC][a-zA-Z]*|--del\w*|--force)\b`,
    String.raw`${GIT}(?:checkout\b${REST}\s-B|switch\b${REST}\s(?:-C|--force-create))\b`,
    String.raw`${GIT}(?:stash\s+(?:drop|clear)|reflog\s+(?:expire|delete|drop)|worktree\s+remove|update-ref)\b`,
    String.raw`${GIT}gc\b${REST}--prune`,
    String.raw`${GIT}reset\b${REST}--hard\s+(?!HEAD(?:\s|$|[;&|]))[^\s;&|]`,
    String.raw`\b(?:rm|mv|shred|truncate)\s(?:${REST}[\s/])?\.git(?:[\s/;&|]|$)(?!index\.lock)`,
  ].join('|'),
);

export function isBeyondUndo(command: string): boolean {
  return BEYOND_UNDO.test(command.replaceAll('\\\n', ' ').replaceAll(/["'\\]/g, ''));
}

function leavesSandbox({ input }: ToolCall): boolean {
  return Boolean(input.dangerouslyDisableSandbox);
}

/** What `allow_for_session` covers: this very command, this file, this host, or else this tool. */
export function scopeOf(call: ToolCall): string {
  if (SHELL_TOOLS.includes(call.tool)) {
    const command = textArgument(call, 'command') ?? JSON.stringify(call.input);
    return `${call.tool}(${command})${leavesSandbox(call) ? ' outside the sandbox' : ''}`;
  }
  const subject = pathOf(call) ?? hostOf(call);
  const tool = EDIT_TOOLS.includes(call.tool) ? 'Edit' : call.tool;
  return subject === undefined ? tool : `${tool}(${subject})`;
}

function shellConcern(call: ToolCall, { grant, sandboxed }: Circumstances): string | undefined {
  if (!sandboxed || call.tool === 'PowerShell') return 'There is no sandbox, so the command runs with all your rights.';
  if (leavesSandbox(call)) return 'The command would run outside the sandbox, with all your rights.';
  if (isBeyondUndo(textArgument(call, 'command') ?? ''))
    return 'The command destroys something that undo cannot restore.';
  return grant.mode === 'acceptEdits' ? undefined : `In ${grant.mode} mode every command needs approval.`;
}

function concern(call: ToolCall, circumstances: Circumstances): string | undefined {
  const { grant } = circumstances;
  if (SHELL_TOOLS.includes(call.tool)) return shellConcern(call, circumstances);
  if (EDIT_TOOLS.includes(call.tool) && grant.mode !== 'acceptEdits')
    return `In ${grant.mode} mode every edit needs approval.`;
  if (call.tool === NETWORK_ACCESS) return 'A sandboxed command wants to use the network.';
  if (WEB_TOOLS.includes(call.tool) && grant.tool === 'delegate')
    return 'The session can read files and wants to use the network.';
  return undefined;
}

/** `doubt` is Claude Code's own reason to ask, such as an edit to a file that git would execute. */
export function judge(call: ToolCall, circumstances: Circumstances, doubt?: string): Verdict {
  const { grant, cwd, autoApprove, allowed } = circumstances;
  const isCallersToNarrow = call.tool !== NETWORK_ACCESS && call.tool !== ANSWER_TOOL;
  if (grant.only && isCallersToNarrow && !rulesCover(grant.only, call, cwd)) {
    return { action: 'deny', reason: "This call is outside the session's allowedTools." };
  }
  const reason = concern(call, circumstances) ?? doubt;
  if (reason === undefined || grant.mode === 'bypassPermissions' || allowed.includes(scopeOf(call))) {
    return { action: 'allow' };
  }
  // A general rule such as `Edit` must not open the files that run code outside the sandbox.
  const isSensitiveEdit = doubt !== undefined && EDIT_TOOLS.includes(call.tool);
  return !isSensitiveEdit && rulesCover(autoApprove, call, cwd) ? { action: 'allow' } : { action: 'ask', reason };
}
